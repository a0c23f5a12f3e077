#include "reader/masks.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/codec/codec.h"
#include "common/errors.h"
#include "common/parallel.h"
#include "reader/images/image_series.h"
#include "reader/model/layouts.h"
#include "reader/nexus/stored_mask.h"

namespace friedel {
namespace {

template <class Test>
PixelMask pixels_where(const FrameSource& source, int frame, std::size_t count, Test test) {
  std::vector<std::byte> stored(source.expected_size(frame));
  const StoredFrame found = source.read(frame, stored);
  const PixelType type = source.pixel_type();
  std::vector<std::byte> pixels(count * bytes_per_pixel(type));
  decode_frame(found.encoding, std::span(stored).first(found.size), bytes_per_pixel(type), pixels);
  PixelMask mask(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (test(pixel_value(type, pixels, i))) mask.exclude(i);
  }
  return mask;
}

/// A reflection overloads a pixel for a few frames; a gap holds the marker in all.
PixelMask constant_markers(const Series& series, const Detector& detector) {
  const std::size_t count = series.frames.size(), samples = std::min<std::size_t>(count, 4);
  const double marker = std::max<double>(highest_value(series.source->pixel_type()) - 1, detector.trusted_max + 1);
  std::vector<std::optional<PixelMask>> marked(samples);
  parallel_for(samples, [&](std::size_t i) {
    const int slot = series.frames[i * (count - 1) / std::max<std::size_t>(samples - 1, 1)].slot;
    try {
      marked[i] =
          pixels_where(*series.source, slot, detector.pixel_count(), [&](double value) { return value >= marker; });
    } catch (const CorruptDataError&) {
      // Whoever processes the frame reports it.
    }
  });
  std::erase(marked, std::nullopt);
  if (marked.empty()) return PixelMask(detector.pixel_count());
  std::vector<std::uint32_t>& always = marked[0]->words();
  for (const auto& other : marked) std::ranges::transform(always, other->words(), always.begin(), std::bit_and{});
  return *marked[0];
}

void exclude_outside_panels(const Detector& detector, PixelMask& mask) {
  PixelMask inside(detector.pixel_count());
  for (const Panel& panel : detector.panels) {
    for (std::size_t y = panel.first_row; y < static_cast<std::size_t>(panel.first_row) + panel.height; ++y) {
      for (int x = 0; x < panel.width; ++x) inside.exclude(y * detector.width + panel.first_column + x);
    }
  }
  for (std::size_t i = 0; i < detector.pixel_count(); ++i) {
    if (!inside.excludes(i)) mask.exclude(i);
  }
}

std::optional<PixelMask> read_hdf5_mask(const std::string& path, int width, int height) {
  const hdf5::Lock lock;
  const hdf5::Node root = hdf5::Node::open_file(path);
  Header header{.width = width, .height = height};
  if (const hdf5::Node detector = root / "/entry/instrument/detector") return read_detector_masks(detector, header);
  const std::vector<std::string> names = root.names();
  const hdf5::Node found =
      root / "pixel_mask" | root / "mask" | root / "/entry/data/data" | root / (names.size() == 1 ? names[0] : "");
  if (!found.is_data_set()) throw FileError(path, "no mask was found in it. Name the data set 'mask'");
  return read_mask(found, width, height, ~0U);
}

std::optional<PixelMask> read_image_mask(const std::string& path, int width, int height) {
  const Series image = open_image_series({path})[0];
  if (image.header.width != width || image.header.height != height) return std::nullopt;
  return pixels_where(*image.source, 0, static_cast<std::size_t>(width) * height,
                      [](std::int64_t value) { return value != 0; });
}

}  // namespace

PixelMask series_mask(const Series& series, const Detector& detector) {
  PixelMask mask = series.mask ? *series.mask : PixelMask(detector.pixel_count());
  if (!series.mask || series.mask_is_partial) {
    const auto layout = layout_of_image(detector.width, detector.height);
    if (layout && detector.panels.size() == 1 &&
        std::fabs(detector.panels[0].pixel_width - layout->pixel_size) < 1e-4) {
      mask.exclude(gap_mask(*layout, detector.width, detector.height));
    }
    if (series.marker_serves_gaps && !is_signed(series.source->pixel_type()))
      mask.exclude(constant_markers(series, detector));
  }
  if (detector.panels.size() > 1) exclude_outside_panels(detector, mask);
  return mask;
}

bool shows_pedestal(const Series& series) {
  const std::size_t count = static_cast<std::size_t>(series.header.width) * series.header.height;
  try {
    const auto is_one = [](std::int64_t value) { return value == 1; };
    return pixels_where(*series.source, series.frames[0].slot, count, is_one).excluded_count() <= count / 200;
  } catch (const CorruptDataError&) {
    return true;
  }
}

PixelMask read_mask_file(const std::string& path, int width, int height) {
  try {
    const auto mask = (hdf5::is_hdf5_file(path) ? read_hdf5_mask : read_image_mask)(path, width, height);
    if (!mask) throw FileError(path, fmt::format("not a mask for images of {} x {} pixels", width, height));
    if (static_cast<double>(mask->excluded_count()) > 0.75 * width * height) {
      throw FileError(path,
                      "it excludes more than three quarters of the pixels. A mask holds 0 where a pixel is to be used");
    }
    return *mask;
  } catch (const CorruptDataError& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace friedel
