#include <memory>

#include "common/math/random.h"
#include "common/model/cell.h"
#include "indexing/stills/orientation_engine.h"
#include "tests/conformance/engines.h"

namespace friedel::test {
namespace {

Run orientation_search(const Backend& backend, int geometry) {
  using namespace indexing;
  return [geometry, engine = std::shared_ptr(make_orientation_engine(backend))](Size size) {
    const Mat3 axes = Cell{20.0 + geometry, 25, 31, 90, 100, 90}.axes();
    Random random(geometry);
    std::vector<OrientationTask> tasks;
    for (int still = 0; still < (size == Size::small ? 1 : 3); ++still) {
      const Mat3 basis = rotation_matrix(unit({1, 2, 3}), random.uniform(0, 3)) * inverse(axes);
      const auto index = [&] { return static_cast<double>(random.below(9)) - 4; };
      std::vector<Vec3> points(12 + geometry);
      for (Vec3& point : points) point = basis * Vec3{index(), index(), index()};
      tasks.push_back(ScaledTask(points, axes, 1).task);
    }
    return digest_of(engine->run(tasks));
  };
}

const Conforming orientation_search_joined({"orientation search", orientation_search});

}  // namespace
}  // namespace friedel::test
