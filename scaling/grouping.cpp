#include "scaling/grouping.h"

#include <fmt/format.h>

#include <gemmi/symmetry.hpp>

#include "common/errors.h"
#include "common/sorting.h"
#include "scaling/frame_index.h"
#include "scaling/tally.h"
#include "symmetry/asu_map.h"

namespace friedel::scaling {
namespace {

// A key holds h, k and l in the asymmetric unit, the observation's number and its hand, in this order.
constexpr int index_bits = 12, source_bits = 27, index_offset = 1 << (index_bits - 1);

std::uint64_t reflection_of(std::uint64_t key) { return key >> (source_bits + 1); }
std::uint32_t source_of(std::uint64_t key) { return (key >> 1) & ((1U << source_bits) - 1); }

Miller index_of(std::uint64_t key) {
  const auto field = [&](int place) {
    return static_cast<int>((reflection_of(key) >> (place * index_bits)) & ((1 << index_bits) - 1)) - index_offset;
  };
  return {field(2), field(1), field(0)};
}

HostArray<std::uint64_t> sorted_keys(const UnmergedData& data, const gemmi::SpaceGroup& group) {
  if (data.observations.size() >> source_bits != 0) {
    throw UsageError(fmt::format("{} observations are more than the {} that can be scaled together; give fewer sweeps",
                                 data.observations.size(), (1 << source_bits) - 1));
  }
  const symmetry::AsuMap to_asu(group);
  HostArray<std::uint64_t> keys(data.observations.size());
  for_each_item(keys.size(), [&](std::size_t i) {
    const auto [hkl, isym, is_general] = to_asu(data.observations[i].hkl);
    std::uint64_t key = 0;
    for (const int index : hkl) {
      if (std::abs(index) >= index_offset) {
        throw UsageError(fmt::format("the index {} {} {} is beyond the limit of {}; check the input's cell and indices",
                                     hkl[0], hkl[1], hkl[2], index_offset - 1));
      }
      key = key << index_bits | static_cast<std::uint64_t>(index + index_offset);
    }
    keys[i] = (key << source_bits | i) << 1 | (isym % 2 == 0 ? 1 : 0);
  });
  Layers<std::uint64_t> layers = deal_into_layers<std::uint64_t>(
      keys, 1 << index_bits, [](std::uint64_t key) { return reflection_of(key) >> (2 * index_bits); });
  parallel_for(layers.count(), [&](std::size_t layer) { sort_keys(layers[layer]); });
  return std::move(layers.items);
}

/// Where each reflection begins among the keys, and their end.
std::vector<std::uint32_t> reflection_starts(const HostArray<std::uint64_t>& keys) {
  auto parts = map_blocks(keys.size(), 1 << 15, [&](std::size_t begin, std::size_t end) {
    std::vector<std::uint32_t> starts;
    for (std::size_t i = begin; i < end; ++i) {
      if (i == 0 || reflection_of(keys[i]) != reflection_of(keys[i - 1])) starts.push_back(i);
    }
    return starts;
  });
  parts.push_back({static_cast<std::uint32_t>(keys.size())});
  return concatenate(parts);
}

/// Turns observations into samples.
class Sampler {
 public:
  explicit Sampler(const UnmergedData& data) : sweeps_(data.sweeps), frames_(data.sweeps), beams_(frames_.size()) {
    for (int s = 0; s < frames_.sweep_count(); ++s) {
      const Experiment& sweep = sweeps_[s];
      if (!sweep.crystal || !(sweep.beam.wavelength > 0)) continue;
      for_each_item(frames_.count(s), [&](std::size_t frame) {
        const double angle = sweep.scan.angle_at(static_cast<double>(frame) + 0.5);
        beams_[frames_.first(s) + frame] = sweep.beam.s0() * sweep.goniometer.rotation(angle);
      });
    }
  }

  Sample operator()(const Observation& observation) const {
    Sample sample{};
    sample.sweep = observation.sweep;
    sample.z = frames_.clamp(observation.sweep, observation.z);
    sample.dose = static_cast<float>(sweeps_[observation.sweep].dose_at(sample.z));
    if (const auto& crystal = sweeps_[observation.sweep].crystal) {
      const Vec3 ray = beams_[frames_.at(observation.sweep, observation.z)] + crystal->basis * to_vec3(observation.hkl);
      const Vec3 direction = length(ray) > 0 ? unit(ray) : Vec3{};
      for (int axis = 0; axis < 3; ++axis) sample.ray[axis] = static_cast<float>(direction[axis]);
    }
    if (const Detector& detector = sweeps_[observation.sweep].detector; detector.pixel_count() > 0) {
      const auto step_at = [](float pixel, int size) {
        return static_cast<std::uint16_t>(Sample::across_detector *
                                          std::fmin(std::fmax(pixel / static_cast<float>(size), 0.0F), 1.0F));
      };
      sample.place[0] = step_at(observation.x, detector.width);
      sample.place[1] = step_at(observation.y, detector.height);
    }
    sample.excluded = (observation.flags & Observation::rejected) != 0;
    sample.background_variance = 1;
    if (sample.excluded) return sample;

    sample.intensity = observation.intensity * observation.scale;
    sample.variance_per_intensity = observation.variance_per_intensity;
    // A background that was measured as zero is not known to be zero.
    sample.background_variance =
        std::max(observation.background_variance, 0.01F * math::square(observation.variance_per_intensity));
    const float fraction = std::min(observation.fraction, 1.0F);
    sample.extrapolation = (1 - fraction) / std::sqrt(fraction);
    sample.overloaded = (observation.flags & Observation::overloaded) != 0;
    sample.on_ice_ring = (observation.flags & Observation::on_ice_ring) != 0;
    return sample;
  }

 private:
  const std::vector<Experiment>& sweeps_;
  FrameIndex frames_;
  std::vector<Vec3> beams_;  ///< The incident wave vector in the sample's frame, for each frame
};

}  // namespace

GroupedData group_observations(const UnmergedData& data, ResolutionRange range) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(data.space_group);
  const gemmi::GroupOps operations = group.operations();
  const HostArray<std::uint64_t> keys = sorted_keys(data, group);
  const std::vector<std::uint32_t> starts = reflection_starts(keys);
  const std::size_t count = starts.size() - 1;

  const InverseDSquared inverse_d_squared(data.cell);
  double finest = 0;
  for (std::size_t r = 0; r < count; r += count / 10000 + 1) {
    finest = std::max(finest, std::min(inverse_d_squared(index_of(keys[starts[r]])), range.high));
  }

  GroupedData grouped{HostArray<Sample>(keys.size()), HostArray<std::uint32_t>(keys.size()),
                      HostArray<Reflection>(count), HostArray<Miller>(count),
                      std::clamp(static_cast<int>(count / 50), 1, 40)};
  const Sampler sampler(data);
  parallel_blocks(count, 256, [&](std::size_t begin, std::size_t end) {
    for (std::size_t r = begin; r < end; ++r) {
      const Miller hkl = grouped.indices[r] = index_of(keys[starts[r]]);
      const double resolution = inverse_d_squared(hkl);
      const bool centric = operations.is_reflection_centric(hkl);
      grouped.reflections[r] = {starts[r], starts[r + 1] - starts[r],
                                static_cast<std::uint16_t>(step_of(resolution / finest, grouped.shell_count)),
                                static_cast<std::uint8_t>(operations.epsilon_factor_without_centering(hkl)), centric};
      for (std::size_t i = starts[r]; i < starts[r + 1]; ++i) {
        const Observation& ahead = data.observations[source_of(keys[std::min(i + 16, keys.size() - 1)])];
        __builtin_prefetch(&ahead.hkl);
        __builtin_prefetch(&ahead.flags);
        grouped.sources[i] = source_of(keys[i]);
        Sample sample = sampler(data.observations[grouped.sources[i]]);
        sample.inverse_d_squared = static_cast<float>(resolution);
        sample.hand = centric ? 0 : keys[i] & 1;
        sample.excluded = sample.excluded || !range.contains(resolution);
        grouped.samples[i] = sample;
      }
    }
  });
  return grouped;
}

}  // namespace friedel::scaling
