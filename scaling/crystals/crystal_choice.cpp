#include "scaling/crystals/crystal_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "common/errors.h"
#include "common/model/wavelength_groups.h"
#include "scaling/crystals/agreement.h"
#include "scaling/crystals/cells.h"
#include "scaling/crystals/clustering.h"
#include "scaling/frame_index.h"
#include "scaling/shell_table.h"
#include "symmetry/rotations.h"

namespace friedel::scaling {
namespace {

std::vector<int> usable_sweeps(const FrameIndex& frames, const FrameMask& excluded) {
  std::vector<int> usable;
  for (int sweep = 0; sweep < frames.sweep_count(); ++sweep) {
    const auto first = excluded.begin() + frames.first(sweep);
    if (std::count(first, first + frames.count(sweep), false) > 0) usable.push_back(sweep);
  }
  return usable;
}

/// Wavelengths are merged apart, so one that the chosen cluster lacks keeps its own largest.
void keep_other_wavelengths(const UnmergedData& data, CrystalComparison& found) {
  const std::vector<int> wavelengths = group_by_wavelength(data.sweeps);
  std::vector<const CrystalCluster*> owners(wavelengths.size());
  for (const CrystalCluster& cluster : found.clusters) {
    for (const int sweep : cluster.sweeps) {
      const CrystalCluster*& owner = owners[wavelengths[sweep]];
      if (!owner) owner = &cluster;
      found.sweeps[sweep].merged = owner == &cluster;
    }
  }
}

std::string name_sweeps(std::vector<int> sweeps) {
  constexpr std::size_t most_named = 12;
  const std::size_t count = sweeps.size();
  std::ranges::sort(sweeps);
  sweeps.resize(std::min(count, most_named));
  for (int& sweep : sweeps) ++sweep;
  if (count == 1) return fmt::format("sweep {}", sweeps[0]);
  return fmt::format("{} sweeps ({}{})", count, fmt::join(sweeps, ", "), count > most_named ? ", ..." : "");
}

std::string describe_contrast(const Contrast& contrast) {
  constexpr double largest_true = 0.25;  // Beyond this, a disagreement falls short of 1 - CC
  if (contrast.kind == Difference::cell)
    return fmt::format("the cells differ by {:.1f} %", 100 * contrast.cell_difference);
  return fmt::format(
      "its intensities agree with each other, but their correlation with the merged ones, corrected for "
      "the errors, is {} {:.2f}",
      contrast.disagreement < largest_true ? "about" : "below", 1 - std::min(contrast.disagreement, largest_true));
}

void warn_of_left_out(const CrystalComparison& found, const std::vector<Contrast>& contrasts, Warnings& warnings) {
  constexpr int most_forms = 5;
  std::vector<int> harmful, of_further_forms;
  int forms = 0;
  for (std::size_t c = 0; c < found.clusters.size(); ++c) {
    std::vector<int> left = found.clusters[c].sweeps;
    std::erase_if(left, [&](int sweep) { return found.sweeps[sweep].merged; });
    if (left.empty()) continue;
    if (const bool is_harmful = contrasts[c].kind == Difference::unexplained; is_harmful || ++forms > most_forms) {
      std::ranges::copy(left, std::back_inserter(is_harmful ? harmful : of_further_forms));
      continue;
    }
    warnings.push_back({Finding::non_isomorphism,
                        fmt::format("cluster {}, of {}, is not isomorphous with cluster {}, and was left out: {}",
                                    c + 1, name_sweeps(left), found.merged_cluster, describe_contrast(contrasts[c]))});
  }
  if (!of_further_forms.empty()) {
    warnings.push_back({Finding::non_isomorphism,
                        fmt::format("further clusters were left out likewise, of {}", name_sweeps(of_further_forms))});
  }
  if (harmful.empty()) return;
  warnings.push_back({Finding::crystals_left_out,
                      fmt::format("the intensities of {} disagree with the merged ones far beyond their errors, and "
                                  "were left out",
                                  name_sweeps(harmful))});
}

/// The statistics of some sweeps that are scaled by themselves, on the axes and to the resolution of the result.
ShellStatistics merge_apart(const std::vector<int>& sweeps, const Observations& observations, const IndexMap& to_result,
                            const Reduction& result, ResolutionRange range) {
  UnmergedData data{result.unmerged.cell, result.unmerged.space_group};
  for (const int sweep : sweeps) data.sweeps.push_back(result.unmerged.sweeps[sweep]);
  for (Observation seen : observations) {
    const std::optional<Miller> hkl = to_result(seen.hkl);
    if (!hkl) continue;
    seen.hkl = *hkl;
    seen.sweep = static_cast<std::uint16_t>(std::ranges::lower_bound(sweeps, seen.sweep) - sweeps.begin());
    data.observations.push_back(seen);
  }
  if (data.observations.empty()) return {.completeness = 0};
  const GroupedData grouped = group_observations(data, range);
  const Backend cpu = Backend::cpu();
  const ScaledData scaled = apply_scales(cpu, grouped, fit_scales(cpu, grouped, data.sweeps, Detail::coarse));
  const std::vector<MergedEntry> entries = list_merged(data, grouped, scaled.sums, range);
  if (entries.empty()) return {.completeness = 0};
  ShellStatistics overall = merging_statistics(entries, data.cell, data.space_group).overall;
  // They may end before the result does.
  overall.completeness = static_cast<double>(overall.unique) /
                         static_cast<double>(std::max(overall.possible, result.statistics.overall.possible));
  return overall;
}

}  // namespace

CrystalChoice::CrystalChoice(Reduction& whole, std::span<const ReadReflection> reflections, std::optional<int> cluster,
                             FrameMask& excluded)
    : found_{.merged_cluster = cluster.value_or(1)}, change_of_basis_(whole.symmetry.change_of_basis) {
  UnmergedData& data = whole.unmerged;
  const FrameIndex frames(data.sweeps);
  Clustering clustering = cluster_sweeps(data, reflections, usable_sweeps(frames, excluded), found_.merged_cluster - 1);
  if (cluster && clustering.contrasts.empty()) {
    throw UsageError(fmt::format("--cluster {} is not among the clusters of these sweeps, which go from 1 to {}",
                                 *cluster, clustering.clusters.size()));
  }
  found_.by_intensities = std::move(clustering.by_intensities), found_.by_cell = std::move(clustering.by_cell);
  found_.sweeps.resize(data.sweeps.size());
  for (const std::vector<int>& sweeps : clustering.clusters) {
    found_.clusters.push_back({sweeps});
    const auto number = static_cast<int>(found_.clusters.size());
    for (const int sweep : sweeps)
      found_.sweeps[sweep] = {.cluster = number, .merged = number == found_.merged_cluster};
  }
  if (found_.merged_cluster == 1) keep_other_wavelengths(data, found_);
  measure_agreement(reflections, found_.sweeps);
  if (found_.clusters.size() < 2) return;

  set_aside_.resize(found_.clusters.size());
  for (const Observation& seen : data.observations) {
    const int number = found_.sweeps[seen.sweep].cluster.value_or(found_.merged_cluster);
    if (number != found_.merged_cluster) set_aside_[number - 1].push_back(seen);
  }
  for (int sweep = 0; sweep < frames.sweep_count(); ++sweep) {
    if (found_.sweeps[sweep].merged) continue;
    std::fill_n(excluded.begin() + frames.first(sweep), frames.count(sweep), true);
    leaves_out_any_ = true;
  }
  reject_on_frames(excluded, data);
  warn_of_left_out(found_, clustering.contrasts, whole.warnings);
}

std::shared_ptr<const CrystalComparison> CrystalChoice::comparison(std::span<const Reduction> wavelengths,
                                                                   ResolutionRange range) const {
  const Reduction& first = wavelengths[0];
  const auto result = std::make_shared<CrystalComparison>(found_);
  const UnmergedData& data = first.unmerged;
  for (int s = 0; s < std::ssize(data.sweeps); ++s) result->sweeps[s].cell = mean_cell_of(data, std::array{s});
  range.high = (1 + 1e-9) / math::square(first.d_min);
  const IndexMap to_result(symmetry::snapped(first.symmetry.change_of_basis * inverse(change_of_basis_)));

  for (int c = 0; c < std::ssize(result->clusters); ++c) {
    CrystalCluster& cluster = result->clusters[c];
    const auto own = std::ranges::find_if(
        wavelengths, [&](const Reduction& part) { return std::ranges::count(part.own_sweeps, cluster.sweeps[0]) > 0; });
    const ShellStatistics overall = c + 1 != result->merged_cluster
                                        ? merge_apart(cluster.sweeps, set_aside_[c], to_result, first, range)
                                    : own == wavelengths.end() ? first.statistics.overall
                                                               : own->statistics.overall;
    cluster.cell = mean_cell_of(data, cluster.sweeps);
    cluster.completeness = overall.completeness, cluster.cc_half = overall.cc_half;
  }
  return result;
}

}  // namespace friedel::scaling
