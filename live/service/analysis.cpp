#include "live/service/analysis.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/parallel.h"
#include "live/service/status_json.h"

namespace friedel::live {
namespace {

// The last frame of a batch waits for the host's work on all before it.
constexpr int most_frames_in_turn = 4;

int analysis_threads(const Resources& resources) {
  if (resources.gpu_count() == 0) return resources.workers();
  // The other cores receive and write.
  return std::min(resources.workers(), std::max(2, thread_count() * 3 / 4));
}

Pixels pixels_of(Series& series, WaitingFrame& frame) {
  if (std::optional<Pixels> held = frame.take()) return std::move(*held);
  std::unique_lock lock(series.mutex);
  const std::shared_ptr<const FrameSource> stored = series.stored.frames;
  lock.unlock();
  return stored ? read_pixels(*stored, frame.index) : Pixels{};
}

std::shared_ptr<const Preview> preview_of(const Series& series, const AnalysedFrame& frame, const Geometry& geometry,
                                          Pixels pixels) {
  std::vector<PreviewSpot> spots;
  spots.reserve(frame.spots.size() + frame.ice_spots.size());
  for (const Spot& spot : frame.spots) spots.push_back({spot.x, spot.y, spot.counts, false});
  for (const Spot& spot : frame.ice_spots) spots.push_back({spot.x, spot.y, spot.counts, true});
  const auto source = std::make_shared<PixelSource>(geometry.pixel_type, std::vector{std::move(pixels)});
  return std::make_shared<Preview>(series.number, frame.result, frame.profile, std::move(spots),
                                   std::make_shared<Experiment>(series.setup->experiment),
                                   DecodeInput(source, geometry.experiment.detector, geometry.mask));
}

/// Returns whether there was room.
bool keep_profile(Series& series, int frame, const FrameProfile& profile) {
  const std::lock_guard lock(series.mutex);
  ProfileTable& table = series.profiles;
  const std::size_t bins = profile.intensities.size();
  if (table.bins == 0) table = {profile.q_step, bins, sparse_frame_array<float>(ProfileTable::most_values)};
  if ((frame + std::size_t{1}) * bins > table.values.size()) return false;
  std::ranges::copy(profile.intensities, &table.values[frame * bins]);
  return true;
}

}  // namespace

Analysis::Analysis(Devices& devices, Ledger& ledger, CellFinder& cells, RunningMerge& running, Release release)
    : ledger_(ledger), cells_(cells), running_(running), release_(std::move(release)), crew_(devices, plan()) {}

Crew<Analysis::Item>::Plan Analysis::plan() {
  const auto make_worker = [this](const Resources& resources, int thread) {
    return [this, analyser = std::make_shared<FrameAnalyser>(resources, thread, geometries_)](const Turn& turn) {
      work(*analyser, turn);
    };
  };
  const auto turn_size = [](const Resources& resources, const std::deque<Item>& queue) {
    const SeriesRef& series = queue.front().series;
    const int ideal =
        ideal_batch_size(resources, std::max<std::size_t>(series->setup->experiment.detector.pixel_count(), 1));
    const auto end = queue.begin() + std::min<std::ptrdiff_t>({ideal, most_frames_in_turn, std::ssize(queue)});
    const auto other = std::find_if(queue.begin(), end, [&](const Item& item) { return item.series != series; });
    return static_cast<std::size_t>(other - queue.begin());
  };
  return {"the analysis of frames", make_worker, analysis_threads, turn_size};
}

void Analysis::add(const SeriesRef& series, std::shared_ptr<WaitingFrame> frame) {
  ++series->holders;
  crew_.push({series, std::move(frame)});
}

void Analysis::work(FrameAnalyser& analyser, const Turn& turn) {
  const SeriesRef& series = turn.items.front().series;
  try {
    std::vector<int> indices;
    std::vector<Pixels> pixels;
    for (const Item& item : turn.items) {
      if (series->cancelled) break;
      indices.push_back(item.frame->index);
      pixels.push_back(pixels_of(*series, *item.frame));
    }
    if (!series->cancelled) {
      std::vector<AnalysedFrame> frames = analyser.analyse(*series, indices, pixels);
      if (!turn.claim()) return;
      publish(turn, frames, analyser.geometry(), pixels.back());
      keep(series, frames, analyser.decoded_on_host());
      for (const Warning& warning : analyser.take_warnings()) ledger_.warn(series->number, warning);
    } else if (!turn.claim()) {
      return;
    }
  } catch (const GpuError&) {
    throw;
  } catch (const std::exception& error) {
    if (!turn.claim()) return;
    series->spots.give_up();
    ledger_.warn(series->number,
                 {Finding::analysis_failed, fmt::format("frames were left unanalysed: {}", error.what())});
  }
  for (std::size_t i = 0; i < turn.items.size(); ++i) release_(series);
}

void Analysis::publish(const Turn& turn, std::span<const AnalysedFrame> frames, const Geometry& geometry, Pixels last) {
  const Series& series = *turn.items.front().series;
  std::vector<FrameResult> results;
  std::vector<double> latencies;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    std::string brief = with_ids(frame_json(series.number, frames[i].result, series.grid), *series.request);
    std::string whole = with_profile(brief, frames[i].profile);
    ledger_.events.publish_frame(std::move(whole), std::move(brief));
    results.push_back(frames[i].result);
    latencies.push_back(elapsed_seconds() - turn.items[i].frame->received_at);
  }
  ledger_.add_results(series.number, results, latencies, preview_of(series, frames.back(), geometry, std::move(last)));
}

void Analysis::keep(const SeriesRef& series, std::span<AnalysedFrame> frames, bool decoded_on_host) {
  for (AnalysedFrame& frame : frames) {
    const FrameResult& result = frame.result;
    if (result.corrupt) {
      ledger_.warn(series->number, {Finding::corrupt_frames, fmt::format("frame {} cannot be decoded", result.frame)});
    }
    if (!keep_profile(*series, result.frame - 1, frame.profile)) {
      ledger_.warn(series->number, {Finding::profiles_not_stored,
                                    "the series is too long for its profiles to be stored. "
                                    "`friedel azint` makes them from its frames"});
    }
    if (series->is_sweep()) {
      series->spots.add(result.frame - 1, std::move(frame.run), result.corrupt, decoded_on_host);
      cells_.note_sweep_frame(series);
      running_.note_sweep_frame(series);
    } else if (frame.hit) {
      cells_.note_hit(series, std::move(*frame.hit));
    }
  }
}

}  // namespace friedel::live
