#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <gemmi/symmetry.hpp>
#include <vector>

#include "common/model/cell.h"

namespace friedel::symmetry {

/// gemmi's ReciprocalAsu::to_asu, without its search through the operators. A few planes bound the asymmetric unit and
/// all its images, so the sides of those that an index lies on decide its operator. Many threads may share one.
class AsuMap {
 public:
  struct Image {
    Miller hkl;
    int isym;         ///< As an MTZ file counts
    bool is_general;  ///< If so, no rotation but the identity leaves it in its place
  };

  explicit AsuMap(const gemmi::SpaceGroup& group);

  Image operator()(const Miller& hkl) const {
    std::size_t sector = 0;
    bool is_general = true;
    for (const Miller& plane : planes_) {
      const int side = product(plane, hkl);
      sector = 3 * sector + (side >= 0 ? 1 : 0) + (side > 0 ? 1 : 0);
      is_general &= side != 0;
    }
    int isym = isyms_[sector].load(std::memory_order_relaxed);
    if (isym == 0) isyms_[sector].store(isym = asu_.to_asu(hkl, operations_).second, std::memory_order_relaxed);
    const std::array<Miller, 3>& rows = matrices_[isym - 1];
    return {{product(rows[0], hkl), product(rows[1], hkl), product(rows[2], hkl)}, isym, is_general};
  }

 private:
  static int product(const Miller& a, const Miller& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

  gemmi::GroupOps operations_;
  gemmi::ReciprocalAsu asu_;
  std::vector<Miller> planes_;
  std::vector<std::array<Miller, 3>> matrices_;           // For each ISYM
  mutable std::vector<std::atomic<std::uint8_t>> isyms_;  // For each sector; 0 until an index has been in it
};

}  // namespace friedel::symmetry
