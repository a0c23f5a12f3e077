#include "reader/reflections/merged_mtz.h"

#include <algorithm>

#include "common/errors.h"
#include "reader/io/text.h"
#include "reader/reflections/formats.h"
#include "reader/reflections/mtz_content.h"

namespace friedel {
namespace {

using Column = const gemmi::Mtz::Column*;
using Intensity = MergedMtz::Intensity;

/// The columns of one kind of value: intensities, or amplitudes.
class ValueColumns {
 public:
  ValueColumns(const gemmi::Mtz& mtz, char mean_type, char mate_type) : squared_(mean_type == 'F') {
    // A column with a sigma is measured; one without may be calculated from a model.
    std::vector<Column> means = mtz.columns_with_type(mean_type);
    std::ranges::stable_partition(means, [](Column column) { return sigma_of(column) != nullptr; });
    if (!means.empty()) mean_ = means[0];
    if (const std::vector<Column> mates = mtz.columns_with_type(mate_type); mates.size() >= 2) {
      const bool minus_first = mates[0]->label.find("(-)") != std::string::npos;
      plus_ = mates[minus_first ? 1 : 0];
      minus_ = mates[minus_first ? 0 : 1];
    }
  }

  bool exist() const { return mean_ != nullptr || plus_ != nullptr; }

  MergedMtz::Row read(std::size_t row) const {
    MergedMtz::Row values{.mean = read(mean_, row), .plus = read(plus_, row), .minus = read(minus_, row)};
    const auto [plus, plus_sigma] = values.plus;
    const auto [minus, minus_sigma] = values.minus;
    const Intensity of_both{(plus + minus) / 2, std::sqrt(plus_sigma * plus_sigma + minus_sigma * minus_sigma) / 2};
    if (std::isnan(values.mean[0]))
      values.mean = std::isnan(plus) ? values.minus : std::isnan(minus) ? values.plus : of_both;
    return values;
  }

 private:
  static Column sigma_of(Column column) {
    for (const char type : {'Q', 'M', 'L'}) {
      if (const Column next = column->get_next_column_if_type(type)) return next;
    }
    return nullptr;
  }

  Intensity read(Column column, std::size_t row) const {
    if (column == nullptr || !std::isfinite((*column)[row])) return {NAN, NAN};
    const Column sigmas = sigma_of(column);
    const float value = (*column)[row], sigma = sigmas != nullptr && (*sigmas)[row] > 0 ? (*sigmas)[row] : 0;
    return squared_ ? Intensity{value * value, 2 * std::fabs(value) * sigma} : Intensity{value, sigma};
  }

  bool squared_;
  Column mean_ = nullptr, plus_ = nullptr, minus_ = nullptr;
};

Column find_free_flags(const gemmi::Mtz& mtz) {
  for (const Column column : mtz.columns_with_type('I')) {
    if (text::mentions(column->label, "free") || text::lower(column->label) == "test") return column;
  }
  return nullptr;
}

MergedMtz convert(const gemmi::Mtz& mtz) {
  if (!mtz.is_merged())
    throw CorruptDataError("holds unmerged data. Give the merged file, or make one with `friedel merge`.");
  ValueColumns columns(mtz, 'J', 'K');
  if (!columns.exist()) columns = ValueColumns(mtz, 'F', 'G');
  if (!columns.exist()) throw CorruptDataError("has no column of intensities or amplitudes");
  const Column flags = find_free_flags(mtz);
  const gemmi::GroupOps operations = mtz.spacegroup->operations();
  const gemmi::ReciprocalAsu asu(mtz.spacegroup);
  MergedMtz file{reflections::cell_of(mtz), mtz.spacegroup->xhm(), reflections::wavelength_of(mtz)};
  for (int i = 0; i < mtz.nreflections; ++i) {
    const Miller hkl = reflections::index_in_row(mtz, i);
    if (hkl == Miller{} || operations.is_systematically_absent(hkl)) continue;
    MergedMtz::Row row = columns.read(i);
    const auto [unique, isym] = asu.to_asu(hkl, operations);
    row.hkl = unique;
    row.centric = operations.is_reflection_centric(hkl);
    if (isym % 2 == 0) std::swap(row.plus, row.minus);
    if (row.centric) row.plus = row.minus = row.mean;
    if (flags != nullptr && (*flags)[i] >= 0 && (*flags)[i] < 1e6) row.free_flag = static_cast<int>((*flags)[i]);
    file.rows.push_back(row);
  }
  if (file.rows.empty()) throw CorruptDataError("holds no reflection");
  std::ranges::stable_sort(file.rows, {}, &MergedMtz::Row::hkl);
  file.rows.erase(std::ranges::unique(file.rows, {}, &MergedMtz::Row::hkl).begin(), file.rows.end());
  return file;
}

}  // namespace

MergedMtz read_merged_mtz(const std::string& path) {
  const std::string content = reflections::read_content(path);
  if (!reflections::is_mtz(content)) throw FileError(path, "is not an MTZ file. `friedel merge` makes one of it.");
  try {
    return convert(reflections::parse_mtz(content));
  } catch (const CorruptDataError& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace friedel
