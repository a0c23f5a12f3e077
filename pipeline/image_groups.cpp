#include "pipeline/image_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "writer/staged_files.h"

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

void pass_over(ImageJob& job, const ImageGroups& images, const ImageGroup& group, FrameWorkers& workers,
               const std::string& stage, const FrameWorkers::TaskMaker& make_task) {
  const auto progress = [&](const std::string& name, int done, int) {
    if (job.progress)
      job.progress(name, static_cast<int>(group.first_image) + done, static_cast<int>(images.names.size()));
  };
  job.clock.run(stage, [&] { workers.run(stage, make_task, progress, job.warnings); });
  const DecodeReport report = workers.report();
  if (report.decoded_on_host) {
    job.warnings.push_back({"cpu_fallback", "decoding ran on the CPU: the GPU has no decoder for this compression"});
  }
  std::set<int> lost = report.corrupt_frames;
  lost.insert(report.missing_frames.begin(), report.missing_frames.end());
  if (lost.empty()) return;
  const std::string path = group.frames->path(*lost.begin());
  if (lost.size() == images.names.size()) {
    throw FileError(
        path, "its pixel data are damaged or cut short, and no other image can be decoded. Copy the files again.");
  }
  job.warnings.push_back(
      {"corrupt_frames", fmt::format("{} of {} images could not be decoded; the first is image {}, in {}", lost.size(),
                                     group.count, images.names[group.first_image + *lost.begin()].number, path)});
}

std::string checked_prefix(const std::string& given, const std::string& usual, const std::vector<std::string>& endings,
                           const std::vector<std::string>& inputs) {
  if (given.empty()) throw UsageError("-o: the prefix is empty");
  std::string prefix = given.ends_with('/') ? given + usual : given;
  for (const std::string& ending : endings) {
    check_writable(prefix + ending);
    std::error_code ignored;
    if (fs::exists(prefix + ending, ignored) && is_among(prefix + ending, inputs)) {
      throw FileError(prefix + ending, "is an input, and the results would replace it. Choose another prefix with -o.");
    }
  }
  return prefix;
}

ImageJobReport report_of(const ImageJob& job) {
  ImageJobReport report{.timings = job.clock.timings()};
  report.device = job.resources.backend("reporting", report.warnings).name();
  for (const Warning& warning : job.warnings) {
    if (std::ranges::count(report.warnings, warning) == 0) report.warnings.push_back(warning);
  }
  return report;
}

}  // namespace friedel
