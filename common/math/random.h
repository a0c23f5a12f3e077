#pragma once

#include <cstdint>

#include "common/math/elementary.h"
#include "common/portable.h"

namespace friedel {

/// Scrambles 64 bits (the SplitMix64 finaliser).
FRIEDEL_HD constexpr std::uint64_t hash64(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

/// Random numbers from a counter: a stream depends on its key alone, never on which thread draws first.
/// The distributions of <random> differ between standard libraries.
class Random {
 public:
  FRIEDEL_HD explicit constexpr Random(std::uint64_t seed, std::uint64_t stream = 0)
      : counter_(hash64(hash64(seed + increment) + stream)) {}

  FRIEDEL_HD constexpr std::uint64_t bits() { return hash64(counter_ += increment); }
  /// Strictly between 0 and 1.
  FRIEDEL_HD constexpr double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  FRIEDEL_HD constexpr double uniform(double low, double high) { return low + (high - low) * uniform(); }
  FRIEDEL_HD constexpr std::uint32_t below(std::uint32_t limit) {
    return static_cast<std::uint32_t>(((bits() >> 32) * limit) >> 32);
  }
  FRIEDEL_HD double normal() {
    const double radius = std::sqrt(-2 * math::log(uniform()));
    return radius * math::cos(2 * math::pi * uniform());
  }

  /// Exact up to a mean of 200; above it, a normal deviate with the right skew.
  FRIEDEL_HD std::int64_t poisson(double mean) {
    if (mean > 200) {
      const double z = normal();
      return static_cast<std::int64_t>(std::rint(mean + z * std::sqrt(mean) + (z * z - 1) / 6));
    }
    double probability = math::exp(-mean), left = uniform() - probability;
    std::int64_t count = 0;
    while (left > 0 && probability > 0) {
      probability *= mean / static_cast<double>(++count);
      left -= probability;
    }
    return count;
  }

 private:
  static constexpr std::uint64_t increment = 0x9E3779B97F4A7C15ULL;
  std::uint64_t counter_;
};

}  // namespace friedel
