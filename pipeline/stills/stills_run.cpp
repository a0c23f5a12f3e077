#include "pipeline/stills/stills_run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "pipeline/evidence.h"
#include "pipeline/shown_frame.h"

namespace friedel {
namespace {

/// A Calibration, whose experiment is that of its part but for the panels.
struct CarriedCalibration {
  std::size_t part = 0;
  std::vector<Panel> panels;
  StillModel model;
  int crystals = 0;
};

void members(auto& visit, CarriedCalibration& x) { visit(x.part, x.panels, x.model, x.crystals); }

bool includes(Share team, int rank) { return rank >= team.first && rank < team.end(); }

}  // namespace

void members(auto& visit, FrameCounts& x) { visit(x.spots, x.indexed, x.crystals); }

void members(auto& visit, PartResult& x) {
  visit(x.spots, x.hits, x.indexed, x.matches, x.spot_digest, x.squared_px, x.panels, x.cell_spread);
  visit(x.shots, x.partials, x.warnings, x.counts, x.on_frames);
}

StillsRun::StillsRun(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources, Ranks& ranks,
                     StageClock& clock)
    : data_set_(data_set),
      options_(options.common),
      scratch_folder_(options.scratch_folder),
      ranks_(ranks),
      indexing_(indexing_options(options_.reduction, options_.overrides)),
      ranges_(split_into_parts(data_set, options.frames_in_part)),
      teams_(assign_teams(static_cast<int>(ranges_.size()), ranks.size())),
      job_{resources, options_.progress, clock, Team(ranks, {0, ranks.size()})},
      indexer_(resources.backend("indexing", warnings_), warnings_, job_.team),
      search_(indexing_) {}

StillsJobResult StillsRun::run() {
  const std::vector<FrameCounts> searched = calibrate();
  std::optional<StillCollector> collector;
  if (ranks_.rank() == 0) collector.emplace(data_set_, scratch_folder_);
  for (std::size_t i = 0; i < searched.size() && collector && !calibration_; ++i)
    collector->add(ranges_[i], {.warnings = std::exchange(warnings_, {}), .on_frames = searched[i]});
  for (std::size_t number = 0; number < ranges_.size() && calibration_; ++number) {
    if (!includes(teams_[number], ranks_.rank())) continue;
    job_.team = Team(ranks_, teams_[number]);
    PartResult result = process(number);
    result.warnings = std::exchange(warnings_, {});
    for (const Warnings& others : job_.team.send_to_leader(result.warnings))
      result.warnings.insert(result.warnings.end(), others.begin(), others.end());
    if (collector) {
      // A round late, so that the other teams are not waited for.
      collect_until(number, *collector);
      collector->add(ranges_[number], result);
    } else if (job_.team.is_leader()) {
      ranks_.send(0, Topic::part, pack(result));
    }
  }
  part_.reset();
  if (!collector) return {};
  collect_until(ranges_.size(), *collector);
  StillsJobResult result = std::move(*collector).finish(std::move(picture_).value_or(Evidence{}), job_.clock);
  result.report.device = indexer_.backend().name();
  if (result.data.shots.empty()) throw UnfinishedJob(search_.refusal(data_set_.sweeps.front().name), result.report);
  return result;
}

void StillsRun::collect_until(std::size_t number, StillCollector& collector) {
  for (std::size_t next = collector.parts(); next < number; ++next) {
    collector.add(ranges_[next], unpack<PartResult>(ranks_.receive(teams_[next].first, Topic::part)));
  }
}

SearchedPart& StillsRun::part(std::size_t number) {
  if (part_ && part_number_ == number) return *part_;
  part_.reset();
  if (std::future<SearchedPart> ahead = std::move(next_part_); ahead.valid() && number == part_number_ + 1)
    part_ = ahead.get();
  if (!part_) part_ = search_part(job_, data_set_, ranges_[number], options_.spot_threshold);
  part_number_ = number;
  add_each_once(warnings_, part_->search.warnings);
  search_ahead();
  return *part_;
}

// The stages of a part take turns on the GPU and the host, so two parts together keep both busy.
void StillsRun::search_ahead() {
  constexpr std::size_t bytes_for_pixel = 2000;  // Room for two sets of workers
  const std::size_t next = part_number_ + 1;
  if (next == ranges_.size() || ranks_.size() > 1 || job_.resources.gpu_count() == 0 ||
      job_.resources.memory_budget() < bytes_for_pixel * part_->series.experiment.detector.pixel_count())
    return;
  next_part_ = std::async(std::launch::async, [this, next, quiet = Job{job_.resources, {}, job_.clock, job_.team}] {
    return search_part(quiet, data_set_, ranges_[next], options_.spot_threshold);
  });
}

void StillsRun::keep_picture(const SearchedPart& part, const Experiment& refined, std::span<const Still> indexed) {
  const auto spots = std::ssize(part.search.found.spots);
  if (ranks_.rank() > 0 || (picture_ && (picture_->indexed || (indexed.empty() && spots <= picture_->spots)))) return;
  job_.clock.run("report", [&] {
    const auto [series, first_frame, frames] = part.range;
    picture_ = evidence_of_stills(data_set_.sweeps[series], first_frame, part.search.found, refined, indexed);
    picture_->spots = spots;
    if (picture_->frame) picture_->frame->sweep = series;
  });
}

// All ranks come to the same end.
std::vector<FrameCounts> StillsRun::calibrate() {
  std::vector<FrameCounts> counts;
  for (std::size_t i = 0; i < ranges_.size() && !search_.is_settled(); ++i) {
    const SearchedPart& own = part(i);
    counts.push_back(counts_of_stills(own.search.found, {}));
    job_.clock.run("calibration", [&] {
      if (search_.try_hits(indexer_, own.hits, own.search.found)) calibrated_part_ = i;
    });
    if (!search_.is_settled()) keep_picture(own, own.series.experiment, {});
  }
  calibration_ = search_.best();
  if (!calibration_) return counts;
  log::info(fmt::format("The reduced cell is {:.2f}, from {} crystals",
                        fmt::join(Cell::from_axes(calibration_->model.axes).parameters(), " "),
                        calibration_->crystals));
  return counts;
}

/// Carries the geometry on from the part before, unless the headers differ. Returns whether there is one.
bool StillsRun::recalibrate(std::size_t number) {
  const SearchedPart& own = *part_;
  const Experiment &header = own.series.experiment,
                   &before = data_set_.sweeps[ranges_[calibrated_part_].sweep].experiment;
  if (header.detector == before.detector && header.beam == before.beam) {
    if (number != calibrated_part_) refine_calibration(indexer_, own.hits, indexing_, *calibration_);
    return true;
  }
  CalibrationSearch search(indexing_, calibration_->model);
  if (!search.try_hits(indexer_, own.hits, own.search.found)) return false;
  calibration_ = search.best();
  calibrated_part_ = number;
  return true;
}

void StillsRun::take_calibration(std::size_t number) {
  if (number == 0 || includes(teams_[number - 1], ranks_.rank())) return;
  auto carried = unpack<CarriedCalibration>(ranks_.receive(teams_[number - 1].first, Topic::calibration));
  calibrated_part_ = carried.part;
  calibration_ = {experiment_of(data_set_, ranges_[carried.part]), carried.model, carried.crystals};
  calibration_->experiment.detector.panels = std::move(carried.panels);
}

void StillsRun::hand_on_calibration(std::size_t number) {
  if (number + 1 == ranges_.size() || !job_.team.is_leader()) return;
  const auto& [experiment, model, crystals] = *calibration_;
  const CarriedCalibration carried{calibrated_part_, experiment.detector.panels, model, crystals};
  for (int rank = teams_[number + 1].first; rank < teams_[number + 1].end(); ++rank) {
    if (!includes(teams_[number], rank)) ranks_.send(rank, Topic::calibration, pack(carried));
  }
}

PartResult StillsRun::process(std::size_t number) {
  SearchedPart& own = part(number);
  const SweepSpots& searched = own.search.found;
  PartResult result{.spots = std::ssize(searched.spots),
                    .hits = std::ssize(own.hits),
                    .spot_digest = content_digest(searched.spots),
                    .on_frames = counts_of_stills(searched, {})};
  bool calibrated = false;
  job_.clock.run("calibration", [&] {
    take_calibration(number);
    calibrated = recalibrate(number);
    hand_on_calibration(number);
  });
  result.cell_spread = calibration_->model.cell_spread;
  if (!calibrated) return result;
  const Experiment& experiment = calibration_->experiment;
  job_.clock.run("indexing", [&] { indexer_.index(own.hits, experiment, calibration_->model); });
  std::erase_if(own.hits, [](const Still& still) { return still.crystals.empty(); });
  if (own.hits.empty()) return result;
  result.indexed = std::ssize(own.hits);
  result.panels = experiment.detector.panels;
  result.on_frames = counts_of_stills(searched, own.hits);
  for (const Still& still : own.hits) {
    for (const StillCrystal& crystal : still.crystals) {
      result.matches += std::ssize(crystal.matches);
      result.squared_px.push_back(crystal.squared_px);
    }
  }
  IntegratedPart integrated = integrate_part(job_, own, experiment, options_);
  if (ranks_.rank() == 0 && !(picture_ && picture_->indexed)) {
    keep_picture(own, experiment, own.hits);
    if (picture_->frame) add_found_mask(*picture_->frame, integrated.mask.values(), own.series.mask);
  }
  result.shots = std::move(integrated.shots);
  result.partials = std::move(integrated.partials);
  result.counts = integrated.counts;
  add_each_once(warnings_, integrated.warnings);
  return result;
}

}  // namespace friedel
