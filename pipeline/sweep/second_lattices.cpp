#include "pipeline/sweep/second_lattices.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "common/errors.h"
#include "common/log.h"
#include "common/model/alignment.h"
#include "common/model/cell_match.h"
#include "common/parallel.h"

namespace friedel {
namespace {

/// The sum of I/sigma over the unique reflections. It grows with completeness and resolution, and falls where
/// observations disagree, as the sigmas follow their scatter.
double information_in(const ScaledSet& scaled) {
  double sum = 0;
  for (const Reduction& wavelength : scaled.wavelengths)
    sum += wavelength.statistics.overall.i_over_sigma * static_cast<double>(wavelength.statistics.overall.unique);
  return sum;
}

UnmergedData with_sweeps_of(const std::vector<SecondLattice>& seconds, const UnmergedData& first) {
  std::vector<std::span<const Observation>> parts{first.observations};
  for (const SecondLattice& second : seconds) parts.emplace_back(second.observations);
  UnmergedData data{first.cell,         first.space_group,     first.sweeps,
                    join_arrays(parts), first.spots_on_frames, first.cells};
  Observation* next = data.observations.data() + first.observations.size();
  for (const SecondLattice& second : seconds) {
    const auto number = static_cast<std::uint16_t>(data.sweeps.size());
    for_each_item(second.observations.size(), [&](std::size_t i) { next[i].sweep = number; });
    next += second.observations.size();
    data.sweeps.push_back(second.experiment);
    data.spots_on_frames.push_back(second.spots_on_frames);
  }
  return data;
}

std::vector<SecondLatticeSummary> relate_to_first(const std::vector<SecondLattice>& seconds, const UnmergedData& data) {
  std::vector<SecondLatticeSummary> summaries;
  for (const SecondLattice& second : seconds) {
    const std::optional<Crystal>&first = data.sweeps[second.sweep].crystal, &own = second.experiment.crystal;
    if (first && own) summaries.push_back({second.sweep, inverse(first->basis) * own->basis});
  }
  return summaries;
}

}  // namespace

bool match_second_lattice(const Crystal& crystal, Crystal& second) {
  // Crystals that differ by more than this are seldom isomorphous.
  constexpr CellTolerance same_cell{.length = 0.01, .angle = 1, .reach = 1};
  const Mat3& first = crystal.basis;
  if (alignment(first, second.basis, split_crystal_degrees)) return false;
  std::vector<CellMatch> matches = match_cells(inverse(second.basis), inverse(first), same_cell);
  std::erase_if(matches, [](const CellMatch& match) { return determinant(match.change) < 0; });
  if (matches.empty()) return false;
  const auto misfit = [](const CellMatch& match) { return match.length_error / same_cell.length + match.angle_error; };
  second = second.reindexed(std::ranges::min(matches, {}, misfit).change);
  return true;
}

std::unique_ptr<ScaledSet> scale_with_second_lattices(const Resources& resources, const Backend& backend,
                                                      UnmergedData data, const std::vector<SecondLattice>& seconds,
                                                      const ReductionOptions& options, RunReport& report,
                                                      StageClock& clock) {
  if (seconds.empty()) return scale_sweeps(backend, std::move(data), options, clock);
  report.second_lattices = relate_to_first(seconds, data);
  auto with_seconds = std::async(std::launch::async, [&, own = resources.backend("scaling", report.warnings),
                                                      all = with_sweeps_of(seconds, data)]() mutable {
    return scale_sweeps(own, std::move(all), options, clock);
  });
  std::unique_ptr<ScaledSet> alone = scale_sweeps(backend, std::move(data), options, clock), together;
  try {
    together = with_seconds.get();
  } catch (const NoResultError& error) {
    log::debug(fmt::format("With the second lattice: {}", error.what()));
  }
  const double gain = together ? information_in(*together) / information_in(*alone) - 1 : 0;
  // It is measured with the first lattice's profile, and the error model shows only a part of what that costs.
  constexpr double least_gain = 0.1;
  const bool helps =
      gain > least_gain && together->wavelengths[0].merged.space_group == alone->wavelengths[0].merged.space_group;

  for (SecondLatticeSummary& second : report.second_lattices) second.merged = helps;
  std::size_t observations = 0;
  const int crystals = std::ranges::max(report.sweeps, {}, &SweepSummary::crystal).crystal + 1;
  for (const SecondLattice& second : seconds) {
    observations += second.observations.size();
    if (helps) report.sweeps.emplace_back(second.summary).crystal += crystals;
  }
  if (const auto warning = std::ranges::find(report.warnings, Finding::second_lattice, &Warning::code);
      warning != report.warnings.end()) {
    warning->message +=
        helps ? fmt::format(". The second lattice's {} observations were merged too, which adds {:.0f} % of signal",
                            observations, 100 * gain)
              : fmt::format(
                    ". The second lattice's {} observations would not clearly improve the data, and were left out",
                    observations);
  }
  return helps ? std::move(together) : std::move(alone);
}

}  // namespace friedel
