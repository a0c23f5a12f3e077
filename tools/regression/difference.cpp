#include "tools/regression/difference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace friedel {
namespace {

const std::string* value_of(const std::vector<std::pair<std::string, std::string>>& pairs, const std::string& key) {
  const auto found = std::ranges::find(pairs, key, [](const auto& pair) { return pair.first; });
  return found == pairs.end() ? nullptr : &found->second;
}

void add_pair(ReflectionChange& change, const MergedReflection& before, const MergedReflection& now) {
  bool differs = false;
  for (const auto member :
       {&MergedReflection::intensity, &MergedReflection::intensity_plus, &MergedReflection::intensity_minus}) {
    const Measurement earlier = before.*member, later = now.*member;
    differs |= std::bit_cast<std::uint64_t>(earlier) != std::bit_cast<std::uint64_t>(later);
    const double shift = std::fabs(double{later.value} - earlier.value) / earlier.sigma;
    if (shift > change.largest_shift) {
      change.largest_shift = shift;
      change.most_shifted = before.hkl;
    }
  }
  change.changed += differs ? 1 : 0;
}

}  // namespace

std::optional<std::string> first_changed_stage(const Outcome& before, const Outcome& now) {
  if (before.md5 == now.md5 && (now.has_reflections() || before.digests == now.digests)) return std::nullopt;
  for (const auto& [stage, digest] : now.digests) {
    const std::string* earlier = value_of(before.digests, stage);
    if (earlier != nullptr && *earlier != digest) return stage;
  }
  if (!before.has_reflections() || !now.has_reflections()) return "the kind of result";
  return before.md5.unmerged_mtz != now.md5.unmerged_mtz || before.md5.hkl != now.md5.hkl ? "scaling" : "merging";
}

ReflectionChange compare_reflections(const MergedData& before, const MergedData& now) {
  ReflectionChange change{.gained = now.reflections.size()};
  for (const MergedReflection& earlier : before.reflections) {
    const auto later = std::ranges::lower_bound(now.reflections, earlier.hkl, {}, &MergedReflection::hkl);
    if (later == now.reflections.end() || later->hkl != earlier.hkl) {
      ++change.lost;
    } else {
      --change.gained;
      add_pair(change, earlier, *later);
    }
  }
  return change;
}

std::string difference_text(const Outcome& before, const Outcome& now, const std::optional<ReflectionChange>& change) {
  std::vector<std::string> files;
  if (before.md5.hkl != now.md5.hkl) files.emplace_back("hkl");
  if (before.md5.mtz != now.md5.mtz) files.emplace_back("mtz");
  if (before.md5.unmerged_mtz != now.md5.unmerged_mtz) files.emplace_back("unmerged_mtz");
  std::string text = files.empty() ? "" : fmt::format("  Changed md5: {}\n", fmt::join(files, ", "));
  if (!change && now.has_reflections()) {
    text += "  The recorded MTZ is not here. Use --record with the earlier build to compare reflections.\n";
  } else if (change) {
    text += fmt::format("  Merged reflections: {} gained, {} lost, {} changed\n", change->gained, change->lost,
                        change->changed);
    if (change->largest_shift > 0) {
      text += fmt::format("  Largest shift: {:.3g} sigma, at {}\n", change->largest_shift,
                          fmt::join(change->most_shifted, " "));
    }
  }
  constexpr const char* layout = "  {:<14} {:>14} {:>14}{}\n";
  text += fmt::format(layout, "", "recorded", "now", "");
  for (const auto& [key, later] : now.figures) {
    const std::string* earlier = value_of(before.figures, key);
    text += fmt::format(layout, key, earlier != nullptr ? *earlier : "-", later,
                        earlier != nullptr && *earlier == later ? "" : "  *");
  }
  return text;
}

}  // namespace friedel
