#include "writer/reflections/mtz_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <gemmi/symmetry.hpp>
#include <limits>

#include "common/errors.h"
#include "common/parallel.h"
#include "common/version.h"

namespace friedel {
namespace {

constexpr std::size_t record_length = 80;

struct Range {
  double low = math::infinity, high = -math::infinity;

  /// NaN changes nothing.
  void include(double value) {
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
};

/// Of each column, and last of 1/d².
std::vector<Range> find_ranges(const MtzHeader& header, std::span<const float> values) {
  const std::size_t width = header.columns.size();
  const Mat3 basis = header.cell.reciprocal_basis();
  const auto blocks = map_blocks(values.size() / width, 16384, [&](std::size_t begin, std::size_t end) {
    std::vector<Range> ranges(width + 1);
    for (const float* row = &values[begin * width]; row != values.data() + end * width; row += width) {
      for (std::size_t column = 0; column < width; ++column) ranges[column].include(row[column]);
      const Vec3 reciprocal = basis * Vec3{row[0], row[1], row[2]};
      ranges[width].include(dot(reciprocal, reciprocal));
    }
    return ranges;
  });
  std::vector<Range> ranges(width + 1);
  for (std::size_t column = 0; column <= width; ++column) {
    Range& range = ranges[column];
    for (const auto& block : blocks) {
      range = {std::min(range.low, block[column].low), std::max(range.high, block[column].high)};
    }
    if (range.low > range.high) range = {0, 0};
  }
  return ranges;
}

template <class... Values>
void add_record(std::string& text, fmt::format_string<Values...> format, Values&&... values) {
  const std::size_t end = text.size() + record_length;
  text += fmt::format(format, std::forward<Values>(values)...);
  text.resize(end, ' ');
}

template <class T>
void add_binary(std::string& text, const T& value) {
  text.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string cell_text(const Cell& cell) {
  std::string text;
  for (const double value : cell.parameters()) text += fmt::format(" {:9.4f}", value);
  return text;
}

void add_symmetry(std::string& text, const std::string& name) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(name);
  const gemmi::GroupOps operations = group.operations();
  const char lattice = group.ccp4_lattice_type();
  add_record(text, "SYMINF {:3} {:2} {} {:5} {:>22} PG{}", operations.order(), operations.sym_ops.size(), lattice,
             group.ccp4, fmt::format("'{}{}{}'", lattice, group.hm + 1, group.ext == '2' ? ":2" : ""),
             group.point_group_hm());
  // M/ISYM counts in this order.
  for (const gemmi::Op operation : operations) add_record(text, "SYMM {}", operation.triplet('X'));
}

void add_datasets(std::string& text, const MtzHeader& header) {
  add_record(text, "NDIF {:8}", 2);
  for (const int id : {0, 1}) {
    add_record(text, "PROJECT {:7} {}", id, id == 0 ? "HKL_base" : "friedel");
    add_record(text, "CRYSTAL {:7} {}", id, id == 0 ? "HKL_base" : "crystal");
    add_record(text, "DATASET {:7} {}", id, id == 0 ? "HKL_base" : "dataset");
    add_record(text, "DCELL {:9} {}", id, cell_text(header.cell));
    add_record(text, "DWAVEL {:8} {:10.5f}", id, id == 0 ? 0 : header.wavelength);
  }
}

void add_batch_list(std::string& text, const std::vector<MtzBatch>& batches) {
  std::string numbers;
  for (const MtzBatch& batch : batches) {
    const std::string number = fmt::format(" {:5}", batch.number);
    if (numbers.size() + number.size() > 72) add_record(text, "BATCH{}", std::exchange(numbers, {}));
    numbers += number;
  }
  if (!numbers.empty()) add_record(text, "BATCH{}", numbers);
}

void add_batch_headers(std::string& text, const std::vector<MtzBatch>& batches) {
  if (!batches.empty()) add_record(text, "MTZBATS");
  for (const MtzBatch& batch : batches) {
    const std::size_t integers = batch.integers.size(), floats = batch.floats.size();
    add_record(text, "BH {:8} {:7} {:7} {:7}", batch.number, integers + floats, integers, floats);
    add_record(text, "TITLE Batch {}", batch.number);
    add_binary(text, batch.integers);
    add_binary(text, batch.floats);
    add_record(text, "BHCH {:>8}", "PHI");
  }
}

/// The magic word, the word at which the header starts, and the stamp of little-endian IEEE numbers.
std::string first_record(std::size_t values) {
  const std::size_t header_word = record_length / 4 + values + 1;
  if (header_word > std::numeric_limits<std::int32_t>::max()) {
    throw UsageError("the reflections pass the 8 GiB that an MTZ file holds. Process fewer sweeps at once.");
  }
  std::string text = "MTZ ";
  add_binary(text, static_cast<std::int32_t>(header_word));
  text += "DA";
  text.resize(record_length, '\0');
  return text;
}

}  // namespace

FileContent mtz_file(const MtzHeader& header, Buffer rows) {
  const std::span<const float> values = rows.as<float>();
  const std::size_t width = header.columns.size();
  const std::vector<Range> ranges = find_ranges(header, values);
  std::string text;
  add_record(text, "VERS MTZ:V1.1");
  add_record(text, "TITLE {}", header.title);
  add_record(text, "NCOL {:8} {:12} {:8}", width, values.size() / width, header.batches.size());
  add_record(text, "CELL {}", cell_text(header.cell));
  std::string sort_keys;
  for (int key = 1; key <= 5; ++key) sort_keys += fmt::format(" {:3}", key <= header.sorted_columns ? key : 0);
  add_record(text, "SORT {}", sort_keys);
  add_symmetry(text, header.space_group);
  add_record(text, "RESO {:<20.12f} {:<20.12f}", ranges.back().low, ranges.back().high);
  add_record(text, "VALM NAN");
  for (std::size_t i = 0; i < width; ++i) {
    add_record(text, "COLUMN {:<30} {} {:17.9g} {:17.9g} {:4}", header.columns[i].label, header.columns[i].type,
               ranges[i].low, ranges[i].high, i < 3 ? 0 : 1);
  }
  add_datasets(text, header);
  add_batch_list(text, header.batches);
  add_record(text, "END");
  add_record(text, "MTZHIST {:3}", 1);
  add_record(text, "From Friedel {}", version());
  add_batch_headers(text, header.batches);
  add_record(text, "MTZENDOFHEADERS");
  return {first_record(values.size()), std::move(rows), std::move(text)};
}

}  // namespace friedel
