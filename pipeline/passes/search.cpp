#include "pipeline/passes/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "common/log.h"
#include "common/parallel.h"
#include "image_analysis/spots/spot_finder.h"
#include "image_analysis/spots/spot_run.h"
#include "image_analysis/survey/beam_centre.h"
#include "image_analysis/survey/hot_pixels.h"
#include "image_analysis/survey/module_edges.h"

namespace friedel {

BackgroundImage survey_background(const Job& job, const Frames& frames, Warnings& warnings) {
  const Experiment& experiment = frames.sweep().experiment;
  // The spots' codes are lifted by the read noise, which would fill the shadows.
  DecodeInput input = frames.input();
  input.rules = {experiment.detector, input.rules.type, {}};
  BackgroundImage background;
  // Enough cores are done with it by the time that CUDA has started.
  constexpr int enough_cores = 8;
  const bool is_quicker_on_cpu = job.resources.is_starting() && thread_count() >= enough_cores;
  with_cpu_fallback(
      is_quicker_on_cpu ? Backend::cpu() : job.resources.backend("background", warnings), "background", warnings,
      [&](const Backend& backend) { background = accumulate_background(backend, input, experiment.scan); });
  return background;
}

Survey make_survey(const Job& job, const Frames& frames, Warnings& warnings) {
  Survey survey;
  job.clock.run("background", [&] {
    survey.background = survey_background(job, frames, warnings);
    survey.hot_pixels = remove_hot_pixels(survey.background);
  });
  return survey;
}

namespace {

/// All but the spots.
Search survey_frames(const Job& job, const Frames& frames, bool finds_centre) {
  const Experiment& experiment = frames.sweep().experiment;
  Search result{.found = {experiment}};
  result.survey = make_survey(job, frames, result.warnings);
  const BackgroundImage& background = result.survey.background;
  result.found.modules = find_module_edges(background, experiment.detector);
  if (!finds_centre) return result;
  std::optional<PixelPosition>& centre = result.found.background_centre;
  job.clock.run("beam_centre", [&] { centre = find_beam_centre(background, experiment); });
  if (centre) log::debug(fmt::format("The background is symmetric about {:.2f}, {:.2f}", centre->x, centre->y));
  return result;
}

DecodeReport join_reports(const Team& team, DecodeReport report) {
  for (std::set<int>* frames : {&report.corrupt_frames, &report.missing_frames}) {
    const std::vector<int> all = team.join(std::vector<int>(frames->begin(), frames->end()));
    frames->insert(all.begin(), all.end());
  }
  return report;
}

KnownSpots find_spots(const Job& job, Frames& frames, const SpotQuery& query, Warnings& warnings) {
  const std::shared_ptr<FrameWorkers> workers = frames.workers(job, query.wanted_frames());
  workers->set_preprocessing(frames.input().rules, frames.input().mask);
  const bool connect = frames.sweep().experiment.scan.step > 0;
  struct Stretch {
    int first_frame, end_frame;
    SpotRun run;
  };
  std::vector<std::vector<Stretch>> of_workers(workers->size());
  const auto make_task = [&](int worker, const Backend& backend) {
    return [&, worker, finder = std::shared_ptr(make_spot_finder(backend, query.threshold))](const FrameBatch& batch) {
      finder->detect(batch);
      const auto of_frames = finder->extract();
      std::vector<Stretch>& own = of_workers[worker];
      if (own.empty() || own.back().end_frame != batch.first_frame)
        own.push_back({batch.first_frame, batch.first_frame});
      for (const auto& pixels : of_frames)
        own.back().run.append({own.back().end_frame++, pixels, batch.first.width}, connect);
    };
  };
  workers->run("spots", make_task, job.progress, warnings, query.wanted_frames());
  const TraceRange range("join spots");
  std::vector<Stretch> stretches;
  for (std::vector<Stretch>& own : of_workers) std::ranges::move(own, std::back_inserter(stretches));
  std::ranges::sort(stretches, {}, &Stretch::first_frame);
  std::vector<std::size_t> starts;  // Of the stretches that no spot reaches into from before
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    if (i == 0 || !connect || stretches[i].first_frame != stretches[i - 1].end_frame) starts.push_back(i);
  }
  starts.push_back(stretches.size());
  std::vector<std::vector<FoundSpot>> spots(starts.size() - 1);
  parallel_for(spots.size(), [&](std::size_t chain) {
    SpotRun all;
    for (std::size_t i = starts[chain]; i < starts[chain + 1]; ++i) all.append(std::move(stretches[i].run), true);
    spots[chain] = std::move(all).finish();
  });
  return {job.team.join(concatenate(spots)), join_reports(job.team, workers->report())};
}

/// `survey` is called once the spots are found.
std::vector<Spot> chosen_spots(const Job& job, Frames& frames, const SpotQuery& query, Warnings& warnings,
                               const std::function<const Survey&()>& survey) {
  KnownSpots own;
  const bool frames_stay = frames.stay_on_gpu(job);  // Which waits for CUDA, outside the stage
  if (query.known == nullptr) job.clock.run("spots", [&] { own = find_spots(job, frames, query, warnings); });
  const KnownSpots& all = query.known != nullptr ? *query.known : own;
  const Survey& fixed = survey();
  if (query.known != nullptr && frames_stay) frames.workers(job, query.wanted_frames())->start_loading();
  if (query.wedges == nullptr || query.wedges->hold_all()) report_decoding(all.report, frames.sweep(), warnings);

  const TraceRange range("drop fixed features");
  return concatenate(map_blocks(all.spots.size(), 16384, [&](std::size_t begin, std::size_t end) {
    std::vector<Spot> spots;
    for (const FoundSpot& one : std::span(all.spots).subspan(begin, end - begin)) {
      const bool is_whole = query.wedges == nullptr || query.wedges->enclose(one.spot.first_frame, one.spot.last_frame);
      if (is_whole && !is_fixed_feature(one, fixed.background, fixed.hot_pixels)) spots.push_back(one.spot);
    }
    return spots;
  }));
}

}  // namespace

void report_decoding(const DecodeReport& report, const Sweep& sweep, Warnings& warnings) {
  const Scan& scan = sweep.experiment.scan;
  if (!report.corrupt_frames.empty()) {
    const int first = *report.corrupt_frames.begin();
    if (std::ssize(report.corrupt_frames) + std::ssize(report.missing_frames) == scan.frame_count) {
      throw FileError(
          sweep.frames->path(first),
          "its pixel data are damaged or cut short, and no other frame can be decoded. Copy the files again.");
    }
    add_once(warnings,
             {Finding::corrupt_frames,
              fmt::format("{} of {} frames could not be decoded and were left out; the first is frame {}, in {}",
                          report.corrupt_frames.size(), scan.frame_count, scan.first_frame_number + first,
                          sweep.frames->path(first))});
  }
  if (report.decoded_on_host) {
    add_once(warnings, {Finding::cpu_fallback,
                        sweep.name + ": decoding ran on the CPU: the GPU has no decoder for this compression"});
  }
}

Search search_frames(const Job& job, Frames& frames, const SpotQuery& query) {
  // The CPU has no spare cores for it to run beside the spots.
  auto surveying = std::async(
      job.resources.is_starting() || job.resources.gpu_count() > 0 ? std::launch::async : std::launch::deferred,
      [&] { return survey_frames(job, frames, query.finds_centre); });
  Search search;
  Warnings warnings;
  std::vector<Spot> spots =
      chosen_spots(job, frames, query, warnings, [&]() -> const Survey& { return (search = surveying.get()).survey; });
  search.found.spots = std::move(spots);
  add_each_once(search.warnings, warnings);
  return search;
}

std::vector<Spot> search_again(const Job& job, Frames& frames, const SpotQuery& query, const Survey& survey,
                               Warnings& warnings) {
  return chosen_spots(job, frames, query, warnings, [&]() -> const Survey& { return survey; });
}

}  // namespace friedel
