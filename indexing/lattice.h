#pragma once

#include <optional>
#include <vector>

#include "common/model/cell.h"

// `axes` have the real-space axes as rows. A change of basis multiplies both them and the indices from the left.
namespace friedel::indexing {

Miller nearest_index(Vec3 fractional);

/// The change to the right-handed Niggli cell.
Mat3 reducing_change(const Mat3& axes);

/// The change from a centred cell to a primitive one. `centring` is P, A, B, C, I, F or R.
Mat3 primitive_change(char centring);

/// A rule that a lattice's indices obey where its cell is `modulus` times too large: dot(row, hkl) % modulus is 0.
struct IndexRule {
  Miller row;
  int modulus = 0;

  bool allows(const Miller& hkl) const { return (row[0] * hkl[0] + row[1] * hkl[1] + row[2] * hkl[2]) % modulus == 0; }
  /// The change to the smaller cell.
  Mat3 change() const;
};

/// All distinct rules for a prime modulus.
std::vector<IndexRule> index_rules(int prime);

/// The change that gives reduced `axes` the shape of reduced `wanted`, to 4 % and 3°, if there is one. Among
/// equivalent settings it takes the one whose orientation is nearest to that of `wanted`.
std::optional<Mat3> matching_change(const Mat3& axes, const Mat3& wanted);

}  // namespace friedel::indexing
