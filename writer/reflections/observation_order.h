#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/model/unmerged_data.h"
#include "common/sorting.h"

namespace friedel {

/// An observation's place in a sorted file. It sorts as one little-endian integer.
struct alignas(16) OrderedObservation {
  static constexpr int index_offset = 1 << 15;

  std::uint32_t index;  ///< Among the observations
  std::int32_t batch;
  std::uint16_t isym;     ///< How it got into the asymmetric unit, as an MTZ file counts
  std::uint16_t l, k, h;  ///< There, plus the offset

  Miller unique() const { return {h - index_offset, k - index_offset, l - index_offset}; }
};

/// The batch number of each sweep's first frame. The first sweep keeps its frames' numbers, and each later one
/// starts after the next multiple of 1,000.
std::vector<int> first_batches(const UnmergedData& data);

/// All but the sweeps of other wavelengths, whose observations are in other files.
std::vector<std::size_t> sweeps_to_write(const UnmergedData& data);

/// The frame, from 0, that holds an observation's centre, or else the nearest.
int frame_of(const Observation& observation, const Scan& scan);

enum class Absences { keep, drop };

/// The observations that are not rejected, in layers of equal h that are not yet sorted within.
Layers<OrderedObservation> layer_observations(const UnmergedData& data, Absences absences);

inline void sort_layer(std::span<OrderedObservation> layer) { sort_wide_keys(layer.data(), layer.size()); }

/// Those entries, all sorted.
HostArray<OrderedObservation> order_observations(const UnmergedData& data, Absences absences);

}  // namespace friedel
