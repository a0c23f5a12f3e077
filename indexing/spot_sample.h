#pragma once

#include <span>
#include <vector>

#include "common/math/quantile.h"
#include "indexing/observation.h"

// Indexing and refinement work on subsets that depend on the spots alone, and whose size barely grows with theirs.
namespace friedel::indexing {

/// False for a spot that lasts too long to be a reflection, or has no counts.
bool is_usable(const Spot& spot, const Scan& scan);

/// Spots from all over the sweep and the detector, and more of those near the beam, in the order of z.
/// Spots that stay in one place, as hot pixels do, are left out.
std::vector<Spot> sample_spots(const Experiment& experiment, const std::vector<Spot>& spots);

/// Sets on_ice_ring for observations on those rings of ice that hold more than their share.
void mark_ice_rings(std::span<Observation> observations);

/// At most `count`, from all along the scans, in the same order: the strongest one in `choice`, ice apart.
Observations thinned(const Observations& observations, std::size_t count, std::size_t choice);

template <class Predicate>
Observations those_with(const Observations& observations, const Predicate& wanted) {
  Observations kept;
  for (const Observation& seen : observations) {
    if (wanted(seen)) kept.push_back(seen);
  }
  return kept;
}

inline Observations without_ice(const Observations& observations) {
  return those_with(observations, [](const Observation& seen) { return !seen.on_ice_ring; });
}

/// About `count` of those nearest to the beam, in the same order.
Observations innermost(const Observations& observations, std::size_t count);

using friedel::quantile;
double quantile(const Observations& observations, double Observation::* member, double share);

}  // namespace friedel::indexing
