#include <catch2/catch_test_macros.hpp>

#include "indexing/search/projection_engine.h"
#include "tests/indexing/synthetic_spots.h"
#include "tests/support/support.h"

using namespace friedel;
using namespace friedel::test;

TEST_CASE("A plain sweep is indexed") {
  const PlantedSweep planted = plant({});
  const IndexingResult result = index_sweeps({planted.input});
  CHECK(share_right(planted, result.sweeps[0]) > 0.98);
  CHECK(prediction_error(planted, result.sweeps[0]).first < 0.02);
  CHECK(prediction_error(planted, result.sweeps[0]).second < 0.002);
  CHECK(result.warnings.empty());
}
