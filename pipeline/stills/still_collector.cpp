#include "pipeline/stills/still_collector.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/math/quantile.h"
#include "common/parallel.h"
#include "indexing/stills/cell_clusters.h"
#include "pipeline/passes/measure.h"

namespace friedel {
namespace {

void extend_digest(std::string& digest, const std::string& next) {
  digest += next;
  digest = md5_hex(digest);
}

}  // namespace

StillCollector::StillCollector(const DataSet& data_set, const std::string& scratch_folder)
    : data_set_(data_set),
      file_(std::make_shared<PartialFile>(scratch_folder)),
      totals_(data_set.sweeps.size()),
      report_{.warnings = data_set.warnings} {
  for (const Sweep& sweep : data_set.sweeps) {
    data_.sweeps.push_back(sweep.experiment);
    data_.sweeps.back().scan.step = 0;
    summary_.frames += sweep.experiment.scan.frame_count;
    on_frames_.emplace_back();
  }
}

void StillCollector::add(const PartRange& range, const PartResult& part) {
  ++parts_;
  for (const auto column : {&FrameCounts::spots, &FrameCounts::indexed, &FrameCounts::crystals})
    std::ranges::copy(part.on_frames.*column, std::back_inserter(on_frames_[range.sweep].*column));
  SeriesTotals& totals = totals_[range.sweep];
  totals.spots += part.spots;
  summary_.hits += part.hits;
  summary_.indexed += part.indexed;
  cell_spread_ = part.cell_spread;
  warnings_.insert(warnings_.end(), part.warnings.begin(), part.warnings.end());
  extend_digest(spot_digest_, part.spot_digest);
  if (part.indexed == 0) return;

  totals.matches += part.matches;
  totals.counts += part.counts;
  for (const double squared_px : part.squared_px) totals.squared_px += squared_px;
  data_.sweeps[range.sweep].detector.panels = part.panels;
  std::vector<Mat3> bases;
  for (const Shot& shot : part.shots) {
    totals.angles.push_back(shot.width.at(reported_inverse_d) / reported_inverse_d);
    bases.push_back(shot.basis);
    data_.shots.emplace_back(shot).first += file_->size();
  }
  const auto count_overloads = [&] {
    overloads_ +=
        std::ranges::count_if(part.partials, [](const Partial& one) { return one.flags & Observation::overloaded; });
  };
  extend_digest(crystal_digest_, content_digest(bases));
  parallel_invoke({[&] { file_->append(part.partials); }, count_overloads,
                   [&] { extend_digest(partial_digest_, content_digest(part.partials)); }});
}

StillsJobResult StillCollector::finish(Evidence picture, StageClock& clock) && {
  if (!data_.shots.empty()) {
    data_.partials = file_->map();
    data_.storage = file_;
    clock.run("clustering", [&] { cluster(); });
  }
  summarise();
  picture.spots = 0;
  for (const FrameCounts& counts : on_frames_) {
    for (const float spots : counts.spots) picture.spots += std::lround(spots);
  }
  picture.counts = std::move(on_frames_);
  report_.evidence = std::make_shared<Evidence>(std::move(picture));
  report_.stills = summary_;
  return {{.report = std::move(report_)}, std::move(data_)};
}

void StillCollector::cluster() {
  std::vector<Mat3> axes;
  for (Shot& shot : data_.shots) {
    axes.push_back(inverse(shot.basis));
    shot.other_cell = true;
  }
  const auto clusters = cluster_cells(axes, std::max(0.012, 4 * cell_spread_), 4);
  for (const std::size_t member : clusters.front().members) data_.shots[member].other_cell = false;
  for (const CellCluster& one : clusters)
    summary_.cell_clusters.push_back({Cell::from_axes(one.axes), std::ssize(one.members)});
  const std::size_t others = axes.size() - clusters.front().members.size();
  if (others * 20 <= axes.size()) return;
  warnings_.push_back({Finding::cell_clusters,
                       fmt::format("{} of {} crystals have other cells than most, and were left out; "
                                   "the next cluster is at {:.2f}",
                                   others, axes.size(), fmt::join(summary_.cell_clusters[1].cell.parameters(), " "))});
}

void StillCollector::summarise() {
  summary_.crystals = std::ssize(data_.shots);
  IntegrationCounts counts;
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    const SeriesTotals& totals = totals_[i];
    const Experiment& experiment = data_.sweeps[i];
    const auto narrow = [](std::int64_t count) { return static_cast<int>(std::min<std::int64_t>(count, INT32_MAX)); };
    SweepSummary& series = report_.sweeps.emplace_back(
        SweepSummary{data_set_.sweeps[i].name, experiment.scan.frame_count, experiment.beam_centre(),
                     experiment.distance(), narrow(totals.spots), narrow(totals.matches)});
    series.integration = totals.counts;
    counts += totals.counts;
    if (totals.matches == 0) continue;
    series.rmsd_px = std::sqrt(totals.squared_px / static_cast<double>(totals.matches));
    series.mosaicity = math::degrees(median_of(totals.angles));
  }
  if (summary_.indexed > 0 && 2 * summary_.indexed < summary_.hits) {
    warnings_.push_back(
        {Finding::few_indexed, fmt::format("only {} of {} hits were indexed: check the geometry, and whether "
                                           "there is a second crystal form, which --cell would choose",
                                           summary_.indexed, summary_.hits)});
  }
  report_losses(overloads_, counts, warnings_);
  // Every part sees the same shadows and hot pixels, but has its own damaged frames.
  for (const Warning& warning : warnings_) {
    const auto repeats = [&](const Warning& other) {
      return other == warning || (other.code == warning.code && warning.code != Finding::corrupt_frames);
    };
    if (std::ranges::none_of(report_.warnings, repeats)) report_.warnings.push_back(warning);
  }
  report_.digests = {{"spots", spot_digest_}, {"refinement", crystal_digest_}, {"integration", partial_digest_}};
}

}  // namespace friedel
