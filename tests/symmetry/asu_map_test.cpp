#include "symmetry/asu_map.h"

#include <catch2/catch_test_macros.hpp>

#include "common/math/random.h"

using namespace friedel;

TEST_CASE("The quick map to the asymmetric unit is gemmi's, in every setting of every group") {
  Random random(1);
  for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
    const gemmi::GroupOps operations = group.operations();
    const gemmi::ReciprocalAsu asu(&group);
    const symmetry::AsuMap map(group);
    int wrong = 0, general = 0;
    for (int i = 0; i < 1200; ++i) {
      const int reach = i % 3 == 0 ? 2 : 9;
      Miller hkl;
      for (int& index : hkl) index = static_cast<int>(random.below(2 * reach + 1)) - reach;
      const auto [unique, isym, is_general] = map(hkl);
      general += is_general ? 1 : 0;
      wrong += std::pair(unique, isym) != asu.to_asu(hkl, operations) ? 1 : 0;
      wrong += is_general && operations.epsilon_factor_without_centering(hkl) != 1 ? 1 : 0;
    }
    CAPTURE(group.xhm());
    CHECK(wrong == 0);
    CHECK(general > 300);
  }
}
