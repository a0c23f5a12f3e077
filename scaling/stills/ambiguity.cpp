#include "scaling/stills/ambiguity.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/errors.h"
#include "common/parallel.h"

namespace friedel::scaling {

using symmetry::Rotations;

IndexGrouping::IndexGrouping(const Cell& cell, double reach) {
  constexpr double most_indices = 1e9;
  const Vec3 largest = reach * Vec3{cell.a, cell.b, cell.c} + Vec3{1, 1, 1};
  if (!(8 * largest.x * largest.y * largest.z < most_indices)) {
    throw UsageError(
        fmt::format("this cell has too many reflections to {:.2f} Å for stills to be merged; give a "
                    "larger --d-min",
                    1 / reach));
  }
  for (int i = 0; i < 3; ++i) largest_[i] = static_cast<int>(largest[i]);
  codes_.assign(place(largest_) + 1, -1);
}

IndexGrouping::IndexGrouping(const Cell& cell, double reach, const Rotations& group) : IndexGrouping(cell, reach) {
  const std::vector<Setting> rotations(group.begin(), group.end());
  const Mat3 basis = cell.reciprocal_basis();
  for (int h = 0; h <= largest_[0]; ++h) {
    for (int k = -largest_[1]; k <= largest_[1]; ++k) {
      for (int l = -largest_[2]; l <= largest_[2]; ++l) {
        const Miller hkl{h, k, l};
        if (code(hkl) >= 0 || length(basis * to_vec3(hkl)) > reach) continue;
        const int plus = 2 * static_cast<int>(indices.size());
        indices.push_back(hkl);
        for (const Setting& rotation : rotations) set(rotation({-h, -k, -l}), plus + 1);
        for (const Setting& rotation : rotations) set(rotation(hkl), plus);
      }
    }
  }
}

namespace {

/// One in four points of each crystal can be kept out of the alignment, to test it.
bool is_held_out(std::size_t point) { return point % 4 == 3; }

class Aligner {
 public:
  Aligner(std::span<const ShotPoints> shots, const Cell& cell, double reach, const Rotations& lattice,
          const Rotations& group)
      : shots_(shots),
        grouping_(cell, reach, group),
        result_{group, symmetry::coset_representatives(lattice, group), std::vector(shots.size(), -1)},
        settings_(result_.settings.begin(), result_.settings.end()),
        places_(shots.size()) {
    parallel_for(shots.size(), [&](std::size_t s) {
      for (const Setting& setting : settings_) {
        for (const ShotPoint& point : shots[s]) places_[s].push_back((grouping_.code(setting(point.hkl)) + 2) / 2);
      }
    });
  }

  void align(bool hold_out) {
    constexpr int most_passes = 12;
    hold_out_ = hold_out;
    sums_.assign(grouping_.indices.size() + 1, {});
    means_.assign(sums_.size(), 0);
    for (std::size_t s = 0; s < shots_.size(); ++s) add(s, 1);
    double before = 0;
    for (int pass = 0; pass < most_passes; ++pass) {
      double total = 0;
      for (std::size_t s = 0; s < shots_.size(); ++s) {
        add(s, -1);
        total += choose_setting(s);
        add(s, 1);
      }
      // In too low a group, crystals wander among equivalent settings for ever, and gain nothing.
      if (settings_.size() == 1 || (pass > 1 && total < 1.005 * before)) break;
      before = total;
    }
  }

  struct Test {
    double correlation = 0, significance = 0;
  };
  Test test() {
    double product = 0, own = 0, others = 0, count = 0;
    for (std::size_t s = 0; s < shots_.size(); ++s) {
      add(s, -1);
      for (std::size_t i = 0; i < shots_[s].size(); ++i) {
        if (!is_held_out(i)) continue;
        const ShotPoint& point = shots_[s][i];
        const double mean = means_[places_of(s, result_.chosen[s])[i]];
        product += point.weight * point.value * mean;
        own += point.weight * point.value * point.value;
        others += point.weight * mean * mean;
        count += 1;
      }
      add(s, 1);
    }
    const double correlation = own * others > 1e-9 ? product / std::sqrt(own * others) : 0;
    return {correlation, correlation * std::sqrt(count)};
  }

  const Alignment& result() const { return result_; }

 private:
  struct Sums {
    double weight = 0, weighted = 0;
  };

  const int* places_of(std::size_t shot, int setting) const {
    return places_[shot].data() + setting * shots_[shot].size();
  }

  void add(std::size_t shot, double sign) {
    constexpr double prior_weight = 4;  // One over the variance of the values
    if (result_.chosen[shot] < 0) return;
    const int* places = places_of(shot, result_.chosen[shot]);
    for (std::size_t i = 0; i < shots_[shot].size(); ++i) {
      if (places[i] == 0 || (hold_out_ && is_held_out(i))) continue;
      const ShotPoint& point = shots_[shot][i];
      Sums& sums = sums_[places[i]];
      sums.weight += sign * point.weight;
      sums.weighted += sign * point.weight * point.value;
      means_[places[i]] = static_cast<float>(sums.weighted / (sums.weight + prior_weight));
    }
  }

  /// Returns the gain in the logarithm of the likelihood.
  double choose_setting(std::size_t shot) {
    double highest = -math::infinity;
    for (int option = 0; option < std::ssize(settings_); ++option) {
      const int* places = places_of(shot, option);
      double gain = 0;
      for (std::size_t i = 0; i < shots_[shot].size(); ++i) {
        if (hold_out_ && is_held_out(i)) continue;
        const ShotPoint& point = shots_[shot][i];
        const double mean = means_[places[i]];
        gain += point.weight * mean * (point.value - mean / 2);
      }
      if (gain > highest) std::tie(highest, result_.chosen[shot]) = std::pair(gain, option);
    }
    return highest;
  }

  std::span<const ShotPoints> shots_;
  IndexGrouping grouping_;
  Alignment result_;
  std::vector<Setting> settings_;
  std::vector<std::vector<int>> places_;  // In the lists below, whose first is for no reflection
  std::vector<Sums> sums_;
  std::vector<float> means_;
  bool hold_out_ = false;
};

/// Groups that a rotation of the lattice turns into each other give the same result on other axes.
std::vector<Rotations> distinct_groups(const Rotations& lattice, const std::vector<Rotations>& candidates) {
  std::vector<Rotations> distinct;
  for (const Rotations& group : candidates) {
    const auto is_like = [&](const Rotations& other) {
      return other.size() == group.size() && std::ranges::any_of(lattice, [&](const Mat3& turn) {
               return std::ranges::is_permutation(symmetry::on_axes(turn, group), other);
             });
    };
    if (std::ranges::none_of(distinct, is_like)) distinct.push_back(group);
  }
  return distinct;
}

}  // namespace

Alignment resolve_ambiguity(std::span<const ShotPoints> shots, const Cell& cell, const Rotations& lattice,
                            const std::vector<Rotations>& candidates) {
  const Mat3 basis = cell.reciprocal_basis();
  double reach = 0;
  for (const ShotPoints& points : shots) {
    for (const ShotPoint& point : points) reach = std::max(reach, 1.001 * length(basis * to_vec3(point.hkl)));
  }
  const std::vector<Rotations> groups = distinct_groups(lattice, candidates);
  std::vector<Aligner::Test> tests(groups.size());
  parallel_for(groups.size() > 1 ? groups.size() : 0, [&](std::size_t i) {
    Aligner aligner(shots, cell, reach, lattice, groups[i]);
    aligner.align(true);
    tests[i] = aligner.test();
  });
  const Aligner::Test best = std::ranges::max(tests, {}, &Aligner::Test::correlation);
  const double enough = best.correlation * (0.98 - 1 / std::max(best.significance, 1.0));
  const auto merit = [&](std::size_t i) {
    return std::tuple(best.significance < 4 || tests[i].correlation >= enough, groups[i].size(), tests[i].correlation);
  };
  std::size_t choice = 0;
  for (std::size_t i = 1; i < groups.size(); ++i) choice = merit(i) > merit(choice) ? i : choice;
  Aligner aligner(shots, cell, reach, lattice, groups[choice]);
  aligner.align(false);
  return aligner.result();
}

}  // namespace friedel::scaling
