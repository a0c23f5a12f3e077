#include "common/math/quick_fit.h"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "common/math/random.h"
#include "tests/support/instruction_sets.h"

using namespace friedel;

TEST_CASE("A fit in batches has the plain sums, and the same bits with every instruction set") {
  std::optional<SmallFit<11>> first;
  test::for_each_instruction_set([&] {
    Random random(2);
    SmallFit<11> plain;
    QuickFit<11> quick;
    for (int i = 0; i < 101; ++i) {
      SmallFit<11>::Row gradient;
      for (double& part : gradient) part = random.uniform();
      const double residual = random.uniform(), weight = random.uniform();
      plain.add(gradient, residual, weight);
      quick.add(gradient, residual, weight);
    }
    const SmallFit<11> sums = quick.sums();
    for (int i = 0; i < 11; ++i) {
      CHECK(sums.right_side[i] == Catch::Approx(plain.right_side[i]).epsilon(1e-12));
      for (int j = 0; j < 11; ++j) CHECK(sums.matrix[i][j] == Catch::Approx(plain.matrix[i][j]).epsilon(1e-12));
    }
    if (!first) first = sums;
    CHECK((sums.matrix == first->matrix && sums.right_side == first->right_side));
  });
}
