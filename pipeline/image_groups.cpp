#include "pipeline/image_groups.h"

#include <algorithm>
#include <filesystem>

#include "common/errors.h"

namespace friedel {
namespace {

namespace fs = std::filesystem;

class JoinedFrames final : public FrameSource {
 public:
  void add(const std::shared_ptr<const FrameSource>& source, int frame) {
    if (sources_.empty() || sources_.back() != source) sources_.push_back(source);
    frames_.emplace_back(source.get(), frame);
  }

  PixelType pixel_type() const override { return sources_.front()->pixel_type(); }
  std::size_t expected_size(int frame) const override {
    return frames_[frame].first->expected_size(frames_[frame].second);
  }
  StoredFrame read(int frame, std::span<std::byte> buffer) const override {
    return frames_[frame].first->read(frames_[frame].second, buffer);
  }
  std::string path(int frame) const override { return frames_[frame].first->path(frames_[frame].second); }

 private:
  std::vector<std::shared_ptr<const FrameSource>> sources_;
  std::vector<std::pair<const FrameSource*, int>> frames_;
};

bool is_among(const std::string& path, const std::vector<std::string>& others) {
  std::error_code ignored;
  return std::ranges::any_of(others, [&](const std::string& other) { return fs::equivalent(path, other, ignored); });
}

bool can_join(const ImageGroup& group, const Sweep& sweep) {
  return group.experiment.beam == sweep.experiment.beam && group.experiment.detector == sweep.experiment.detector &&
         group.frames->pixel_type() == sweep.frames->pixel_type() && group.mask == sweep.mask;
}

void group_sweeps(const std::vector<Sweep>& sweeps, ImageGroups& images) {
  std::shared_ptr<JoinedFrames> frames;
  int offset = 0;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    const Sweep& sweep = sweeps[i];
    const Scan& scan = sweep.experiment.scan;
    if (!images.names.empty() && sweep.name != sweeps[i - 1].name) {
      offset = images.names.back().number + 1 - images.first_number;
    }
    bool starts_group = images.groups.empty() || !can_join(images.groups.back(), sweep);
    for (int frame = 0; frame < scan.frame_count; ++frame) {
      if (sweep.frames->expected_size(frame) == 0) continue;
      if (std::exchange(starts_group, false)) {
        frames = std::make_shared<JoinedFrames>();
        images.groups.push_back(
            {{sweep.experiment.beam, sweep.experiment.detector}, sweep.mask, frames, images.names.size()});
      }
      frames->add(sweep.frames, frame);
      ++images.groups.back().count;
      const std::string path = sweep.frames->path(frame);
      if (images.paths.empty() || images.paths.back() != path) images.paths.push_back(path);
      images.names.push_back({offset + scan.first_frame_number + frame, path.substr(path.rfind('/') + 1)});
    }
  }
}

}  // namespace

ImageGroups open_images(const ImageInput& input, bool needs_wavelength, std::vector<std::string> not_images) {
  // The angles do not matter, but stills would close up round a missing frame, and lose their numbers.
  HeaderOverrides overrides = input.overrides;
  overrides.rotation_step = 1;
  ImageGroups images{.first_number = overrides.frames ? overrides.frames->first : 1};
  DataSet data;
  if (input.poni_file.empty()) {
    data = open_data_set(input.inputs, overrides);
  } else {
    const Poni poni = read_poni(input.poni_file);
    images.calibrated_with_parallax = poni.sensor_thickness > 0;
    data = open_calibrated(input.inputs, overrides, poni, needs_wavelength);
  }
  if (overrides.mask_file) not_images.push_back(*overrides.mask_file);
  if (data.sweeps.size() > 1) {
    std::erase_if(data.sweeps, [&](const Sweep& sweep) {
      return sweep.experiment.scan.frame_count == 1 && is_among(sweep.frames->path(0), not_images);
    });
  }
  group_sweeps(data.sweeps, images);
  if (images.names.empty()) throw FileError(input.inputs[0], "it holds no frame with any data");
  for (const Sweep& sweep : data.sweeps) images.paths.push_back(sweep.name);
  images.paths.insert(images.paths.end(), not_images.begin(), not_images.end());
  images.paths.push_back(input.poni_file);
  images.warnings = std::move(data.warnings);
  return images;
}

}  // namespace friedel
