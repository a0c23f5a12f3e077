#include "pipeline/live/intake.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

namespace friedel::live {
namespace {

constexpr std::size_t remembered_series = 8;
/// For each frame in the buffer, so that empty frames fill it too.
constexpr std::size_t bookkeeping_bytes = 1024;

/// Never zero. The size and a piece from the middle tell frames apart, and cost nothing.
std::uint32_t fingerprint(const StreamImage& image) {
  constexpr std::size_t sample = 1024;
  const Bytes bytes = image.channels.front().bytes, rest = bytes.subspan(bytes.size() / 2);
  const std::string_view piece(reinterpret_cast<const char*>(rest.data()), std::min(rest.size(), sample));
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(piece) + 2 * bytes.size()) | 1U;
}

BeamlineConfig config_for(BeamlineConfig config, const Settings& settings) {
  config.grid_columns = settings.grid ? settings.grid->columns : 0;
  config.grid_rows = settings.grid ? settings.grid->rows : 0;
  if (!settings.grid && config.kind == SeriesKind::grid) config.kind = SeriesKind::automatic;
  return config;
}

/// Some senders count from 1, or announce too few. Numbers far beyond are nonsense, and would make thousands of files.
const StreamPixels& pixels_with_leeway(const SeriesSetup& setup, const StreamImage& image, int frames_so_far) {
  const int announced = setup.experiment.scan.frame_count;
  if (image.frame < announced || image.frame > 2 * std::max(announced, frames_so_far)) return pixels_of(setup, image);
  const StreamImage as_first{image.series, 0, image.channels};
  return image.channels[&pixels_of(setup, as_first) - as_first.channels.data()];
}

void describe(const Series& series, SeriesStatus& status) {
  const Experiment& experiment = series.setup->experiment;
  status.kind = name_of(series.setup->kind);
  status.stills = !series.is_sweep();
  status.grid = series.grid;
  status.width = experiment.detector.width;
  status.height = experiment.detector.height;
  status.wavelength = experiment.beam.wavelength;
  status.rotation_step = experiment.scan.step;
  if (!series.setup->refusal.empty()) return;
  status.distance = experiment.distance();
  status.beam_centre = experiment.beam_centre();
}

}  // namespace

void Intake::accept(StreamMessage message, MessageMemory memory) {
  if (auto* start = std::get_if<StreamStart>(&message)) on_start(std::move(*start));
  if (auto* image = std::get_if<StreamImage>(&message)) on_image(*image, std::move(memory));
  if (auto* last = std::get_if<StreamEnd>(&message)) on_end(std::move(*last));
}

void Intake::on_start(StreamStart start) {
  // A restarted sender uses its numbers again, so nothing more can come for the earlier series.
  if (Sending* earlier = find(start.series); earlier != nullptr && earlier->series) end(*earlier);
  add_sending(std::move(start));
}

void Intake::on_image(const StreamImage& image, MessageMemory memory) {
  const double began = elapsed_seconds();
  Sending* sending = sending_for(image);
  if (sending == nullptr) return parts_.ledger.count(&Counters::frames_repeated);
  const int number = sending->series->number;
  sending->active_at = clock();
  if (const std::uint32_t earlier = sending->fingerprint_of(image.frame); earlier != 0) {
    parts_.ledger.count_frame(number, &SeriesStatus::repeated, &Counters::frames_repeated);
    if (earlier == fingerprint(image)) return;
    return parts_.ledger.warn(
        number,
        {"frames_differ", fmt::format("frame {} came again with other pixels. The first was kept", image.frame + 1)});
  }
  const StreamPixels* pixels = nullptr;
  try {
    if (!sending->series->setup) set_up(*sending, image);
    pixels = &pixels_with_leeway(*sending->series->setup, image, sending->received_before + sending->received);
  } catch (const Error& error) {
    parts_.ledger.count(&Counters::frames_refused);
    return parts_.ledger.warn(number, {"frames_refused", fmt::format("a frame was left out: {}", error.what())});
  }
  if (sending->fingerprints.size() <= static_cast<std::size_t>(image.frame))
    sending->fingerprints.resize(image.frame + 1);
  sending->fingerprints[image.frame] = fingerprint(image);
  sending->series->last_frame_at = began;
  if (pixels->storage) memory = {pixels->storage, pixels->storage->size()};
  admit(*sending, image.frame, {pixels->encoding, pixels->bytes, std::move(memory.owner)}, memory.bytes);
  sending->active_at = clock();
  if (sending->has_end && sending->is_complete()) end(*sending);
}

void Intake::on_end(StreamEnd last) {
  Sending* sending = find(last.series);
  if (sending == nullptr) {
    return parts_.ledger.notice(
        {"stray_end", fmt::format("an end came for the sender's series {}, and nothing else", last.series.number)});
  }
  sending->has_end = true;
  if (!sending->series) return;
  sending->active_at = clock();
  sending->series->followed_files = std::move(last.files);
  if (options_.follows_files || sending->is_complete()) end(*sending);
}

Intake::Sending* Intake::find(const SeriesId& id) {
  for (Sending& sending : std::views::reverse(sendings_)) {
    if (sending.start.series == id) return &sending;
  }
  return nullptr;
}

Intake::Sending& Intake::add_sending(StreamStart start) {
  for (Sending& earlier : sendings_) {
    if (!std::exchange(earlier.has_successor, true)) earlier.active_at = clock();
    if (earlier.series && earlier.is_complete()) end(earlier);
  }
  if (sendings_.size() == remembered_series) {
    if (sendings_.front().series) end(sendings_.front());
    sendings_.pop_front();
  }
  begin(sendings_.emplace_back(Sending{std::move(start)}));
  return sendings_.back();
}

void Intake::begin(Sending& sending) {
  const StreamStart& start = sending.start;
  sending.received_before += std::exchange(sending.received, 0);
  sending.active_at = clock();
  sending.series =
      parts_.begin_series({.name = start.name.empty() ? fmt::format("series_{}", start.series.number) : start.name,
                           .sender_id = static_cast<std::int64_t>(start.series.number),
                           .width = start.header.width,
                           .height = start.header.height,
                           .expected = std::max(start.frame_count - sending.received_before, 0)});
  parts_.ledger.change_status([&](Status& status) { status.current_series = sending.series->number; });
}

Intake::Sending* Intake::sending_for(const StreamImage& image) {
  Sending* known = find(image.series);
  if (known != nullptr && known->series) return known;
  const std::uint32_t earlier = known != nullptr ? known->fingerprint_of(image.frame) : 0;
  if (earlier == fingerprint(image)) return nullptr;
  if (known != nullptr && earlier == 0 && !known->is_complete()) {
    begin(*known);
    parts_.ledger.warn(known->series->number, {"late_frames",
                                               "its frames came after their series had ended, and are "
                                               "kept here under their own numbers"});
    return known;
  }
  Sending& orphan = add_sending({.series = image.series});
  parts_.ledger.warn(orphan.series->number, {"missing_start", "its start never came, so its geometry is unknown"});
  return &orphan;
}

void Intake::set_up(Sending& sending, const StreamImage& first) {
  const TraceRange range("set up a series");
  Series& series = *sending.series;
  SeriesSetup setup = set_up_series(sending.start, first, config_for(options_.config, series.settings));
  pixels_with_leeway(setup, first, sending.received_before);
  series.setup = std::move(setup);
  if (series.setup->kind == SeriesKind::grid) series.grid = series.settings.grid;
  parts_.ledger.change(series.number, [&](SeriesStatus& status) { describe(series, status); }, "series");
  for (const Warning& warning : series.setup->warnings) parts_.ledger.warn(series.number, warning);
  if (!series.setup->refusal.empty()) parts_.ledger.warn(series.number, {"not_analysed", series.setup->refusal});
  const int frames = sending.start.frame_count;
  if (series.grid && frames > 0 && frames != series.grid->columns * series.grid->rows) {
    parts_.ledger.warn(series.number, {"grid_size", fmt::format("it has {} frames, and the grid {} by {} cells", frames,
                                                                series.grid->columns, series.grid->rows)});
  }
}

void Intake::admit(Sending& sending, int frame, Pixels pixels, std::size_t held_bytes) {
  const SeriesRef& series = sending.series;
  ++sending.received;
  parts_.ledger.count_frame(series->number, &SeriesStatus::received, &Counters::frames_received);
  parts_.ledger.count(&Counters::bytes_received, std::ssize(pixels.bytes));
  hold_back_while_full();
  const FrameBuffer::Share share = parts_.buffer.take(std::max(pixels.bytes.size(), held_bytes) + bookkeeping_bytes);
  std::shared_ptr<WaitingFrame> waiting;
  if (series->setup->refusal.empty() && !series->cancelled) {
    waiting = std::make_shared<WaitingFrame>(frame, series->last_frame_at, pixels, share);
    parts_.analysis.add(series, waiting);
  }
  if (parts_.store != nullptr) parts_.store->add(series, {frame, std::move(pixels), share, waiting});
}

void Intake::hold_back_while_full() {
  if (parts_.buffer.wait_for_room(0)) return;
  const double began = elapsed_seconds();
  parts_.ledger.change_status([](Status& status) { status.back_pressure = true; });
  while (!options_.should_stop() && !parts_.buffer.wait_for_room(0.05)) {
  }
  parts_.ledger.change_status([](Status& status) { status.back_pressure = false; });
  held_back_ += elapsed_seconds() - began;
}

void Intake::tick() {
  if (options_.follows_files) return;
  for (Sending& sending : sendings_) {
    if (!sending.series) continue;
    const double quiet = clock() - sending.active_at;
    const bool should_be_over = sending.has_end || sending.has_successor || sending.is_complete();
    // An armed detector may wait for its trigger for any time.
    const bool has_timed_out = sending.received > 0 && quiet > options_.timeout_seconds;
    if ((should_be_over && quiet > options_.late_seconds) || has_timed_out) end(sending);
  }
}

void Intake::end_all() {
  for (Sending& sending : sendings_) {
    if (!sending.series) continue;
    sending.has_end = true;
    end(sending);
  }
}

void Intake::end(Sending& sending) {
  const SeriesRef series = std::exchange(sending.series, nullptr);
  Ledger& ledger = parts_.ledger;
  const int expected = std::max(sending.start.frame_count, static_cast<int>(sending.fingerprints.size()));
  const int missing = expected - sending.received - sending.received_before;
  if (sending.received_before == 0) ledger.count(&Counters::frames_missing, missing);
  ledger.change(series->number, [&](SeriesStatus& status) { status.missing = missing; });
  if (missing > 0)
    ledger.warn(series->number, {"missing_frames", fmt::format("{} of {} frames never came", missing, expected)});
  if (const int announced = sending.start.frame_count; announced > 0 && expected > announced) {
    ledger.warn(series->number,
                {"extra_frames", fmt::format("{} frames were announced, and they go up to {}", announced, expected)});
  }
  if (!sending.has_end) ledger.warn(series->number, {"missing_end", "its end never came"});
  ledger.change_status([&](Status& status) {
    if (status.current_series == series->number) status.current_series.reset();
  });
  ledger.set_state(series->number, SeriesState::analysing);
  if (parts_.store != nullptr) parts_.store->close(series);
  parts_.release(series);
}

}  // namespace friedel::live
