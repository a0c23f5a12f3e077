#include "pipeline/shown_frame.h"

#include <algorithm>

#include "common/errors.h"
#include "common/log.h"
#include "image_analysis/decode/frame_decoder.h"
#include "image_analysis/spots/spot_finder.h"
#include "image_analysis/spots/spot_run.h"

namespace friedel {
namespace {

/// From every 61st pixel.
double mean_counts(const FrameView& frame) {
  double sum = 0, usable = 0;
  for (std::size_t pixel = 0; pixel < frame.index(0, frame.height); pixel += 61) {
    if (frame.codes[pixel] > pixel_code::large) continue;
    sum += frame.counts(pixel);
    usable += 1;
  }
  return usable > 0 ? sum / usable : 0;
}

/// As `friedel spots` counts them: of two pixels or more.
std::vector<PixelPosition> spots_on(const FrameBatch& batch) {
  const auto finder = make_spot_finder(Backend::cpu());
  finder->detect(batch);
  std::vector<PixelPosition> positions;
  for (const FoundSpot& found : SpotRun(0, finder->extract().front(), batch.first.width).finish()) {
    if (found.spot.pixels > 1) positions.push_back({found.spot.x, found.spot.y});
  }
  return positions;
}

/// Finds the spots if there is no list of them.
std::optional<ShownFrame> make_shown(const Sweep& sweep, int frame,
                                     std::optional<std::vector<PixelPosition>> spots) try {
  const Experiment& experiment = sweep.experiment;
  const auto decoder =
      make_frame_decoder(Backend::cpu(), {sweep.frames, experiment.detector, MaskTable(sweep.mask.words())});
  const FrameBatch batch = decoder->decode(frame, 1);
  if (!spots) spots = spots_on(batch);
  if (!spots->empty()) keep_nearest(*spots, experiment.beam_centre(), most_shown_spots);
  return ShownFrame{
      .source = sweep.name,
      .number = experiment.scan.first_frame_number + frame,
      .experiment = experiment,
      .picture = {.preview = preview_frame(batch.first, shown_preview_limits), .spots = std::move(*spots)},
      .mean_counts = mean_counts(batch.first),
      .frame = frame};
} catch (const FileError& error) {
  log::warning(std::string("The report has no image: ") + error.what());
  return std::nullopt;
}

}  // namespace

std::optional<ShownFrame> show_frame(const Sweep& sweep, int frame, std::vector<PixelPosition> spots) {
  return make_shown(sweep, frame, std::move(spots));
}

std::optional<ShownFrame> show_image(const ImageGroups& images, std::size_t image, bool find_spots) {
  const auto holds_it = [&](const ImageGroup& group) { return image < group.first_image + group.count; };
  const ImageGroup& group = *std::ranges::find_if(images.groups, holds_it);
  const Sweep series{
      .name = images.names[image].file, .experiment = group.experiment, .mask = group.mask, .frames = group.frames};
  auto shown = make_shown(series, static_cast<int>(image - group.first_image),
                          find_spots ? std::nullopt : std::optional(std::vector<PixelPosition>()));
  if (shown) shown->number = images.names[image].number;
  return shown;
}

void add_found_mask(ShownFrame& frame, std::span<const std::uint32_t> used, const PixelMask& given) {
  PixelMask found = given;
  std::ranges::transform(used, given.words(), found.words().begin(),
                         [](std::uint32_t all, std::uint32_t before) { return all & ~before; });
  if (found.excluded_count() == 0) return;
  std::string png = preview_mask(found, frame.picture.preview);
  if (png.size() <= most_mask_bytes) frame.picture.mask_png = std::move(png);
}

}  // namespace friedel
