#include "image_analysis/survey/background_image.h"

#include <algorithm>

#include "common/parallel.h"
#include "image_analysis/survey/frame_accumulator.h"

namespace friedel {
namespace {

// Decodes the first usable frame from `begin` to before `end`.
std::optional<FrameView> first_usable(FrameDecoder& decoder, int begin, int end) {
  for (int frame = begin; frame < end; ++frame) {
    const FrameBatch batch = decoder.decode(frame, 1);
    const DecodeReport report = decoder.report();
    if (!report.corrupt_frames.contains(frame) && !report.missing_frames.contains(frame)) return batch[0];
  }
  return std::nullopt;
}

BinnedImage::Bin add_up(const BackgroundImage& image, int left, int top, int size, double limit) {
  const int most = static_cast<int>(std::min<double>(limit, pixel_code::overloaded));
  BinnedImage::Bin bin;
  for (int y = top; y < std::min(top + size, image.height); ++y) {
    for (int x = left; x < std::min(left + size, image.width); ++x) {
      const int total = image.at(x, y).total;
      bin.counts += total <= most ? total : 0;
      bin.pixels += total <= most ? 1 : 0;
    }
  }
  return bin;
}

// With few frames the spots are still in the image, and only their height sets them apart.
BinnedImage::Bin add_up_without_spots(const BackgroundImage& image, int left, int top, int size) {
  BinnedImage::Bin bin = add_up(image, left, top, size, pixel_code::overloaded);
  for (int round = 0; round < 3; ++round) {
    const double mean = bin.counts / (bin.pixels + 1e-9);
    bin = add_up(image, left, top, size, mean + 4 * std::sqrt(mean) + 2);
  }
  return bin;
}

BinnedImage::Bin add_up_blocks(const BackgroundImage& image, int left, int top, int size) {
  BinnedImage::Bin bin;
  for (int y = top; y < top + size; y += survey_block_size) {
    for (int x = left; x < left + size; x += survey_block_size) {
      const auto block = image.block_of(x, y);
      if (!block || image.blocks[*block] == invalid_block) continue;
      bin.counts += std::min(image.blocks[*block], std::uint32_t{1} << 19);  // So that 4,096 cannot overflow
      bin.pixels += add_up(image, x, y, survey_block_size, pixel_code::overloaded).pixels;
    }
  }
  return bin;
}

}  // namespace

std::optional<std::size_t> BackgroundImage::block_of(int x, int y) const {
  const int column = x / survey_block_size, row = y / survey_block_size, columns = width / survey_block_size;
  if (column >= columns || row >= height / survey_block_size) return std::nullopt;
  return static_cast<std::size_t>(row) * columns + column;
}

BackgroundImage accumulate_background(const Backend& backend, const DecodeInput& input, const Scan& scan) {
  const int groups = std::min(scan.frame_count, most_survey_groups);
  const int wanted = std::min(scan.frame_count, most_survey_frames) / groups * groups;
  const double degrees = scan.step * scan.frame_count;
  BackgroundImage image{input.width, input.height, 0, groups};
  image.free_of_spots = groups == most_survey_groups && (scan.step > 0 ? degrees >= 1 : wanted == most_survey_frames);
  const auto decoder = make_frame_decoder(backend, input);
  const auto accumulator = make_frame_accumulator(backend, input.width, input.height, groups);
  const auto edge = [&](int part) { return static_cast<int>(std::int64_t{scan.frame_count} * part / wanted); };
  for (int part = 0; part < wanted; ++part) {
    if (const auto frame = first_usable(*decoder, edge(part), edge(part + 1))) {
      // Taking turns keeps the groups alike when the beam fails, but in a narrow sweep puts a spot into several.
      accumulator->add(*frame, degrees >= 60 || scan.step == 0 ? image.frames % groups : part * groups / wanted);
      ++image.frames;
    }
  }
  FoldedFrames folded = accumulator->fold();
  image.pixels = std::move(folded.pixels);
  image.blocks = std::move(folded.blocks);
  return image;
}

BinnedImage::BinnedImage(const BackgroundImage& image, int bin_size)
    : size(image.free_of_spots ? (bin_size + survey_block_size - 1) / survey_block_size * survey_block_size : bin_size),
      width((image.width + size - 1) / size),
      height((image.height + size - 1) / size),
      bins(index(0, height)) {
  parallel_for(height, [&](std::size_t row) {
    const int top = static_cast<int>(row) * size;
    for (int column = 0; column < width; ++column) {
      bins[row * width + column] =
          (image.free_of_spots ? add_up_blocks : add_up_without_spots)(image, column * size, top, size);
    }
  });
}

PixelView view_of(const Beam& beam, const Panel& panel, Vec3 panel_normal, PixelPosition pixel) {
  const Vec3 position = panel.lab_position(pixel);
  const double per_distance = 1 / length(position);
  const Vec3 ray = per_distance * position;
  const double polarisation = beam.polarisation_factor(ray);
  return {
      static_cast<float>(length(ray - beam.direction) / beam.wavelength),
      static_cast<float>(1e4 * per_distance * per_distance * dot(ray, panel_normal) * std::max(polarisation, 0.02))};
}

}  // namespace friedel
