#include "pipeline/stills_job.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/log.h"
#include "common/math/quantile.h"
#include "indexing/stills/calibration.h"
#include "indexing/stills/cell_clusters.h"
#include "pipeline/partial_file.h"
#include "pipeline/still_parts.h"
#include "writer/crystfel_stream.h"

namespace friedel {
namespace {

/// The d at which a rocking width is reported as an angle.
constexpr double mosaicity_spacing = 3;

bool is_still(const Sweep& sweep) {
  const Scan& scan = sweep.experiment.scan;
  return scan.step <= 0.001 || (scan.step < 0.005 && scan.step * scan.frame_count < 1);
}

/// What the report says of one series.
struct SeriesTotals {
  std::int64_t spots = 0, matches = 0;
  double squared_px = 0;
  std::vector<double> angles;
};

/// Takes the parts through hit finding, indexing and integration, one after another.
class StillsRun {
 public:
  StillsRun(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources, StageClock& clock,
            StillsJobResult& result)
      : data_set_(data_set),
        options_(options.common),
        indexing_{options_.reduction.cell, options_.reduction.space_group, options_.overrides.beam_centre.has_value(),
                  true, options_.overrides.distance.has_value()},
        ranges_(split_into_parts(data_set, options.frames_in_part)),
        context_{resources, options_.progress, clock, warnings_, options_.evidence},
        indexer_(resources.backend("indexing", warnings_), warnings_),
        file_(std::make_shared<PartialFile>(options.scratch_folder)),
        totals_(data_set.sweeps.size()),
        data_(result.data),
        report_(result.report),
        summary_(result.report.stills.emplace()) {
    report_.device = indexer_.backend().name();
    for (const Sweep& sweep : data_set.sweeps) {
      data_.sweeps.push_back(sweep.experiment);
      data_.sweeps.back().scan.step = 0;
      summary_.frames += sweep.experiment.scan.frame_count;
    }
  }

  void run() {
    calibrate();
    for (std::size_t i = 0; i < ranges_.size(); ++i) process(i);
    if (data_.shots.empty()) refuse(summary_.hits);
    data_.partials = file_->map();
    data_.storage = file_;
    context_.clock.run("clustering", [&] { cluster(); });
    summarise();
  }

 private:
  StillPart& part(std::size_t number) {
    if (!part_ || part_number_ != number) part_.emplace(context_, data_set_, ranges_[number]);
    part_number_ = number;
    return *part_;
  }

  [[noreturn]] void refuse(std::int64_t hits) const {
    const std::string& name = data_set_.sweeps.front().name;
    if (hits == 0) {
      throw NoResultError(
          fmt::format("{}: the images are blank: none of {} stills has {} spots. Check the beam, the "
                      "shutter and the sample.",
                      name, summary_.frames, fewest_spots_in_hit));
    }
    if (other_cell_) {
      throw NoResultError(fmt::format(
          "{}: the stills do not have the given cell, but the reduced cell {:.2f}. Correct --cell, or leave it out.",
          name, fmt::join(other_cell_->parameters(), " ")));
    }
    throw NoResultError(fmt::format(
        "{}: no lattice was found on the {} stills with spots. Check --beam-centre, --distance and --wavelength, {}.",
        name, hits, indexing_.cell ? "and the given cell, or leave it out" : "or give --cell"));
  }

  /// From the first part that has enough crystals, or else from the one with most.
  void calibrate() {
    constexpr int enough_crystals = 10;
    std::int64_t hits = 0;
    for (std::size_t i = 0; i < ranges_.size() && !(calibration_ && calibration_->crystals >= enough_crystals); ++i) {
      const StillPart& own = part(i);
      hits += std::ssize(own.hits);
      context_.clock.run("calibration", [&] {
        auto [found, other_cell] = calibrate_stills(indexer_, own.hits, own.searched, indexing_, std::nullopt);
        if (other_cell) other_cell_ = other_cell;
        if (!found || (calibration_ && found->crystals <= calibration_->crystals)) return;
        calibration_ = std::move(found);
        calibrated_part_ = i;
      });
    }
    if (!calibration_) refuse(hits);
    log::info(fmt::format("The reduced cell is {:.2f}, from {} crystals",
                          fmt::join(Cell::from_axes(calibration_->model.axes).parameters(), " "),
                          calibration_->crystals));
  }

  /// Carries the geometry on from the part before, unless the headers differ. Returns whether there is one.
  bool recalibrate(std::size_t number) {
    const StillPart& own = *part_;
    const Experiment &header = own.searched.experiment,
                     &before = data_set_.sweeps[ranges_[calibrated_part_].sweep].experiment;
    if (header.detector == before.detector && header.beam == before.beam) {
      if (number != calibrated_part_) refine_calibration(indexer_, own.hits, indexing_, *calibration_);
      return true;
    }
    auto found = calibrate_stills(indexer_, own.hits, own.searched, indexing_, calibration_->model).calibration;
    if (!found) return false;
    calibration_ = std::move(found);
    calibrated_part_ = number;
    return true;
  }

  void process(std::size_t number) {
    StillPart& own = part(number);
    SeriesTotals& totals = totals_[ranges_[number].sweep];
    totals.spots += std::ssize(own.searched.spots);
    summary_.hits += std::ssize(own.hits);
    add_digest(spot_digest_, own.searched.spots);
    bool calibrated = false;
    context_.clock.run("calibration", [&] { calibrated = recalibrate(number); });
    if (!calibrated) return;
    const Experiment& experiment = calibration_->experiment;
    context_.clock.run("indexing", [&] { indexer_.index(own.hits, experiment, calibration_->model); });
    std::erase_if(own.hits, [](const Still& still) { return still.crystals.empty(); });
    if (own.hits.empty()) return;
    summary_.indexed += std::ssize(own.hits);
    for (const Still& still : own.hits) {
      for (const StillCrystal& crystal : still.crystals) {
        totals.matches += std::ssize(crystal.matches);
        totals.squared_px += crystal.squared_px;
        totals.angles.push_back(mosaicity_spacing * crystal.scatter.width.at(1 / mosaicity_spacing));
      }
    }
    data_.sweeps[ranges_[number].sweep].detector = experiment.detector;

    std::vector<Shot> shots;
    std::vector<Partial> partials;
    own.integrate(context_, experiment, options_.reduction.d_min, shots, partials);
    std::vector<Mat3> bases;
    for (Shot& shot : shots) {
      shot.first += file_->size();
      bases.push_back(shot.basis);
      data_.shots.push_back(shot);
    }
    overloads_ +=
        std::ranges::count_if(partials, [](const Partial& one) { return one.flags & Observation::overloaded; });
    add_digest(crystal_digest_, bases);
    add_digest(partial_digest_, partials);
    file_->append(partials);
  }

  template <class T>
  static void add_digest(std::string& digest, const std::vector<T>& values) {
    digest += content_digest(std::as_bytes(std::span(values)));
    digest = md5_hex(std::as_bytes(std::span(digest)));
  }

  void cluster() {
    std::vector<Mat3> axes;
    for (Shot& shot : data_.shots) {
      axes.push_back(inverse(shot.basis));
      shot.other_cell = true;
    }
    const auto clusters = cluster_cells(axes, std::max(0.012, 4 * calibration_->model.cell_spread), 4);
    for (const std::size_t member : clusters.front().members) data_.shots[member].other_cell = false;
    for (const CellCluster& one : clusters)
      summary_.cell_clusters.push_back({Cell::from_axes(one.axes), std::ssize(one.members)});
    const std::size_t others = axes.size() - clusters.front().members.size();
    if (others * 20 <= axes.size()) return;
    warnings_.push_back(
        {"cell_clusters",
         fmt::format("{} of {} crystals have other cells than most, and were left out; "
                     "the next cluster is at {:.2f}",
                     others, axes.size(), fmt::join(summary_.cell_clusters[1].cell.parameters(), " "))});
  }

  void summarise() {
    summary_.crystals = std::ssize(data_.shots);
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      const SeriesTotals& totals = totals_[i];
      const Experiment& experiment = data_.sweeps[i];
      const auto narrow = [](std::int64_t count) { return static_cast<int>(std::min<std::int64_t>(count, INT32_MAX)); };
      SweepSummary& series = report_.sweeps.emplace_back(
          SweepSummary{data_set_.sweeps[i].name, experiment.scan.frame_count, experiment.beam_centre(),
                       experiment.distance(), narrow(totals.spots), narrow(totals.matches)});
      if (totals.matches == 0) continue;
      series.rmsd_px = std::sqrt(totals.squared_px / static_cast<double>(totals.matches));
      series.mosaicity = math::degrees(median_of(totals.angles));
    }
    if (2 * summary_.indexed < summary_.hits) {
      warnings_.push_back(
          {"few_indexed", fmt::format("only {} of {} hits were indexed: check the geometry, and whether "
                                      "there is a second crystal form, which --cell would choose",
                                      summary_.indexed, summary_.hits)});
    }
    report_overloads(overloads_, warnings_);
    // Every part sees the same shadows and hot pixels, but has its own damaged frames.
    for (const Warning& warning : warnings_) {
      const auto repeats = [&](const Warning& other) {
        return other == warning || (other.code == warning.code && warning.code != "corrupt_frames");
      };
      if (std::ranges::none_of(report_.warnings, repeats)) report_.warnings.push_back(warning);
    }
    report_.digests = {{"spots", spot_digest_}, {"refinement", crystal_digest_}, {"integration", partial_digest_}};
  }

  const DataSet& data_set_;
  const SweepJobOptions& options_;
  IndexingOptions indexing_;
  std::vector<PartRange> ranges_;
  Warnings warnings_;
  JobContext context_;
  StillIndexer indexer_;
  std::shared_ptr<PartialFile> file_;
  std::vector<SeriesTotals> totals_;
  StillData& data_;
  RunReport& report_;
  StillsSummary& summary_;

  std::optional<StillPart> part_;
  std::size_t part_number_ = 0, calibrated_part_ = 0;
  std::optional<Calibration> calibration_;
  std::optional<Cell> other_cell_;
  std::int64_t overloads_ = 0;
  std::string spot_digest_, crystal_digest_, partial_digest_;
};

}  // namespace

bool holds_stills(const DataSet& data_set) {
  const auto still = std::ranges::find_if(data_set.sweeps, is_still);
  const auto sweep = std::ranges::find_if_not(data_set.sweeps, is_still);
  if (still == data_set.sweeps.end() || sweep == data_set.sweeps.end()) return still != data_set.sweeps.end();
  throw UsageError(
      fmt::format("{} holds stills, and {} a rotation sweep. Process the two kinds apart, or set "
                  "--rotation-step if a header is wrong.",
                  still->name, sweep->name));
}

StillsJobResult process_stills(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources,
                               StageClock& clock) {
  StillsJobResult result{.report = {.warnings = data_set.warnings}};
  StillsRun(data_set, options, resources, clock, result).run();
  StillsSummary& summary = *result.report.stills;
  log::info(fmt::format("Indexed {} of {} hits, and integrated {} partials of {} crystals", summary.indexed,
                        summary.hits, result.data.partials.size(), summary.crystals));
  const ReductionOptions& reduction = options.common.reduction;
  const Backend backend =
      reduction.models.empty() ? Backend::cpu() : resources.backend("validation", result.report.warnings);
  result.reduced = reduce_stills(result.data, reduction, clock, {}, backend);
  summary.merged = std::ranges::count(result.reduced.shots, true, &ShotResult::merged);
  summary.indexing_choices = result.reduced.indexing_choices;
  return result;
}

void write_stream(const DataSet& data_set, const StillsJobResult& result, const TextSink& sink) {
  const auto name_of = [&](int sweep, int frame) -> ImageName {
    const Sweep& series = data_set.sweeps[sweep];
    const bool one_file =
        series.name.ends_with(".h5") || series.name.ends_with(".hdf5") || series.name.ends_with(".nxs");
    if (one_file) return {series.name, series.experiment.scan.first_frame_number - 1 + frame};
    return {series.frames->path(frame), std::nullopt};
  };
  crystfel_stream(result.data, result.reduced, name_of, sink);
}

}  // namespace friedel
