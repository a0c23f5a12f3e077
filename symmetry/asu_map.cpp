#include "symmetry/asu_map.h"

#include <algorithm>
#include <numeric>

namespace friedel::symmetry {
namespace {

Miller shortest_along(Miller normal) {
  const int divisor = std::gcd(std::gcd(normal[0], normal[1]), normal[2]) * (normal < Miller{} ? -1 : 1);
  for (int& part : normal) part /= divisor;
  return normal;
}

}  // namespace

AsuMap::AsuMap(const gemmi::SpaceGroup& group) : operations_(group.operations()), asu_(&group) {
  // In the reference setting. Those that a cubic group also needs are images of the last.
  std::vector<Miller> bounds{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  if (group.crystal_system() > gemmi::CrystalSystem::Orthorhombic) bounds.push_back({1, -1, 0});
  const gemmi::Op::Rot to_reference = group.basisop().rot;
  for (const gemmi::Op& operation : operations_.sym_ops) {
    for (const int sign : {1, -1}) {
      std::array<Miller, 3>& rows = matrices_.emplace_back();
      for (int i = 0; i < 9; ++i) rows[i / 3][i % 3] = sign * operation.rot[i % 3][i / 3] / gemmi::Op::DEN;
    }
    for (const Miller& bound : bounds) {
      const Miller own{product(to_reference[0], bound), product(to_reference[1], bound),
                       product(to_reference[2], bound)};
      const Miller plane = shortest_along(
          {product(operation.rot[0], own), product(operation.rot[1], own), product(operation.rot[2], own)});
      if (std::ranges::count(planes_, plane) == 0) planes_.push_back(plane);
    }
  }
  std::size_t sectors = 1;
  for (std::size_t i = 0; i < planes_.size(); ++i) sectors *= 3;
  isyms_ = std::vector<std::atomic<std::uint8_t>>(sectors);
}

}  // namespace friedel::symmetry
