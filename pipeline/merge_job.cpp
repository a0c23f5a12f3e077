#include "pipeline/merge_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <gemmi/symmetry.hpp>

#include "common/log.h"
#include "common/md5.h"
#include "common/scratch_space.h"
#include "pipeline/chosen_frames.h"
#include "pipeline/reduction.h"
#include "pipeline/sweep/second_lattices.h"
#include "report/evidence.h"

namespace friedel {
namespace {

SweepSummary summarise(const SweepOrigin& origin, const Experiment& sweep) {
  SweepSummary summary{.name = origin.name, .frames = sweep.scan.frame_count, .crystal = origin.crystal};
  if (!sweep.detector.panels.empty()) {
    summary.beam_centre = sweep.beam_centre();
    summary.distance = sweep.distance();
  }
  if (sweep.crystal && sweep.crystal->mosaicity > 0) summary.mosaicity = sweep.crystal->mosaicity;
  return summary;
}

/// A scaling program drops the absences of the screws and glides that it found, and with them the evidence.
bool absences_were_dropped(const UnmergedData& data) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(data.space_group);
  const gemmi::GroupOps operations = group.operations();
  const auto is_absent = [&](const Observation& seen) { return operations.is_systematically_absent(seen.hkl); };
  return !group.is_symmorphic() && std::ranges::none_of(data.observations, is_absent);
}

/// As in `process`, scaling decides whether they are merged.
std::vector<SecondLattice> take_second_lattices(UnmergedFiles& files) {
  const UnmergedData& data = files.data;
  std::vector<SecondLattice> seconds;
  std::vector<bool> is_first;
  for (std::size_t i = 0; i < data.sweeps.size(); ++i) {
    const SweepOrigin& origin = files.origins[i];
    is_first.push_back(!origin.first_lattice);
    if (is_first[i]) continue;
    SecondLattice& second = seconds.emplace_back();
    second.experiment = data.sweeps[i];
    second.sweep =
        static_cast<int>(std::count(is_first.begin(), is_first.begin() + origin.first_lattice.value(), true));
    second.spots_on_frames = data.spots_on_frames[i];
    second.summary = summarise({origin.name + " (second lattice)", origin.crystal}, second.experiment);
    std::ranges::copy_if(data.observations, std::back_inserter(second.observations),
                         [&](const Observation& seen) { return seen.sweep == i; });
    if (seconds.size() == 1)
      files.warnings.push_back({Finding::second_lattice, origin.name + " holds a second lattice"});
  }
  keep_sweeps(is_first, files);
  return seconds;
}

UnmergedFiles read_chosen(const MergeOptions& options, RunReport& report) {
  std::optional<reflections::Setting> lattice;
  if (const auto& reference = options.reduction.reference) lattice = {reference->cell, reference->space_group};
  UnmergedFiles files = read_unmerged_files(options.inputs, lattice);
  const std::size_t sweeps = files.data.sweeps.size();
  log::info(fmt::format("Read {} observations in {} sweep{}", files.data.observations.size(), sweeps,
                        sweeps == 1 ? "" : "s"));
  if (options.frames) keep_frames(*options.frames, files);
  report.digests.emplace_back("read", content_digest(files.data.observations));
  return files;
}

JobResult reduce_files(UnmergedFiles& files, const ReductionOptions& given, const Resources& resources,
                       RunReport report, StageClock& clock) {
  const ReductionOptions options = with_stated_settings(given, files.stated);
  const std::vector<SecondLattice> seconds = take_second_lattices(files);
  for (std::size_t i = 0; i < files.origins.size(); ++i)
    report.sweeps.push_back(summarise(files.origins[i], files.data.sweeps[i]));
  report.warnings = std::move(files.warnings);
  const bool keeps_group = !options.space_group && !options.reference && absences_were_dropped(files.data);
  if (keeps_group) {
    report.warnings.push_back(
        {Finding::space_group_from_file,
         fmt::format("{} is in {} and holds none of that group's absences, so the group is kept without a test. "
                     "--space-group sets another.",
                     files.origins[0].name, files.data.space_group)});
  }
  const Backend backend = resources.backend("scaling", report.warnings);
  report.device = backend.name();
  // Unlike a group or a cell in the options, the file's gives way to a model that fits.
  ReductionOptions stated = options;
  if (keeps_group) {
    stated.space_group = files.data.space_group;
    stated.cell = options.cell.value_or(files.data.cell);
  }
  auto scaled = scale_with_second_lattices(resources, backend, std::move(files.data), seconds, stated, report, clock);
  return reduce_and_validate(backend, std::move(scaled), options, std::move(report), clock);
}

}  // namespace

ProcessResult merge_files(const MergeOptions& options, const Resources& resources, StageClock& clock) {
  const ScratchSpace scratch(std::filesystem::absolute(options.output.prefix).parent_path(),
                             resources.reflection_budget());
  UnmergedFiles files;
  JobResult result;
  try {
    RunReport report;
    clock.run("read", [&] { files = read_chosen(options, report); });
    result = reduce_files(files, options.reduction, resources, std::move(report), clock);
  } catch (const NoResultError& error) {
    write_failure(options.output, error, {}, {}, clock);
  }
  WrittenResults written = write_results(options.output, result.reduction, result.report, clock, {},
                                         {.provenance = files.provenance, .files = options.inputs});
  return {{std::move(result)}, std::move(written)};
}

}  // namespace friedel
