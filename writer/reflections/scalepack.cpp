#include <fmt/format.h>

#include <cmath>
#include <gemmi/symmetry.hpp>

#include "common/parallel.h"
#include "writer/reflections/fixed_columns.h"
#include "writer/reflections/observation_order.h"
#include "writer/reflections/reflection_files.h"

namespace friedel {
namespace {

std::string scalepack_header(const gemmi::SpaceGroup& group) {
  constexpr int twelfth = gemmi::Op::DEN / 12;
  std::string symbol = group.ext == '2' ? group.xhm() : group.short_name();
  std::erase(symbol, ' ');
  const std::vector<gemmi::Op> operations = group.operations().sym_ops;
  std::string text = fmt::format("{:5} {}\n", operations.size(), symbol);
  for (const gemmi::Op& operation : operations) {
    for (const auto& row : operation.rot) {
      for (const int element : row) text += fmt::format("{:3}", element / gemmi::Op::DEN);
    }
    const auto [x, y, z] = operation.tran;
    text += fmt::format("\n{:3}{:3}{:3}\n", x / twelfth, y / twelfth, z / twelfth);
  }
  return text;
}

}  // namespace

FileContent scalepack_unmerged(const UnmergedData& data) {
  // Fortran's 6I4,I6,2I2,I3,2F8.1, and a line feed. The largest value leaves a blank before it.
  using Line = std::array<char, 54>;
  constexpr double largest_tenths = 999'990;
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(data.space_group);
  const gemmi::GroupOps operations = group.operations();
  const HostArray<OrderedObservation> entries = order_observations(data, Absences::drop);
  double widest = 0;
  for (const Observation& seen : data.observations) {
    if ((seen.flags & Observation::rejected) == 0) widest = std::max(widest, widest_value(seen));
  }
  const auto tenths = [&](float value) { return static_cast<int>(std::rint(value / widest * largest_tenths)); };
  Buffer lines(entries.size() * sizeof(Line));
  parallel_blocks(entries.size(), 16384, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const OrderedObservation& entry = entries[i];
      const Observation& seen = data.observations[entry.index];
      Line& line = lines.as<Line>()[i];
      line.fill(' ');
      for (int k = 0; k < 3; ++k)
        put_number(&line[4 * k + 4], seen.hkl[k]), put_number(&line[4 * k + 16], entry.unique()[k]);
      put_number(&line[30], entry.batch % 1'000'000);
      put_number(&line[32], operations.is_reflection_centric(seen.hkl) ? 0 : 2 - entry.isym % 2);
      put_number(&line[34], 0);  // The side of the spindle
      put_number(&line[37], (entry.isym + 1) / 2);
      put_number(&line[45], tenths(seen.intensity), 1);
      put_number(&line[53], std::max(tenths(seen.sigma), 1), 1);
      line.back() = '\n';
    }
  });
  return {scalepack_header(group), std::move(lines)};
}

}  // namespace friedel
