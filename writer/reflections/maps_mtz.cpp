#include <algorithm>
#include <cmath>

#include "common/parallel.h"
#include "writer/reflections/mtz_file.h"
#include "writer/validation_files.h"

namespace friedel {
namespace {

class Columns {
 public:
  using Source = std::function<float(std::size_t row)>;

  explicit Columns(const Validation& validation) : validation_(validation), rows_(validation.data.reflections) {}

  void add(const std::string& label, char type, Source source) {
    header_.push_back({label, type});
    sources_.push_back(std::move(source));
  }

  void add(const std::string& label, const char* types, Measurement MergedReflection::* member) {
    add(label, types[0], [this, member](std::size_t row) { return (rows_[row].*member).value; });
    add("SIG" + label, types[1], [this, member](std::size_t row) { return (rows_[row].*member).sigma; });
  }

  void add(const std::string& amplitude, const std::string& phase, MapCoefficients::Wave MapCoefficients::* member) {
    add(amplitude, 'F', [this, member](std::size_t row) { return (validation_.coefficients[row].*member).amplitude; });
    add(phase, 'P', [this, member](std::size_t row) { return (validation_.coefficients[row].*member).phase; });
  }

  /// A centric reflection's mates are copies of its mean, and show nothing.
  bool has(Measurement MergedReflection::* member) const {
    return std::ranges::any_of(rows_,
                               [&](const MergedReflection& row) { return !row.centric && (row.*member).exists(); });
  }

  FileContent file() const {
    const std::size_t width = sources_.size();
    Buffer values(rows_.size() * width * sizeof(float));
    parallel_blocks(rows_.size(), 8192, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row)
        for (std::size_t column = 0; column < width; ++column)
          values.as<float>()[row * width + column] = sources_[column](row);
    });
    const MergedData& data = validation_.data;
    return mtz_file({"Data and map coefficients", data.cell, data.space_group, data.wavelength, header_},
                    std::move(values));
  }

 private:
  const Validation& validation_;
  const std::vector<MergedReflection>& rows_;
  std::vector<MtzColumn> header_;
  std::vector<Source> sources_;
};

}  // namespace

FileContent maps_mtz(const Validation& validation) {
  using Reflection = MergedReflection;
  const std::vector<Reflection>& rows = validation.data.reflections;
  Columns columns(validation);
  for (int axis = 0; axis < 3; ++axis)
    columns.add({"HKL"[axis]}, 'H', [&, axis](std::size_t row) { return static_cast<float>(rows[row].hkl[axis]); });
  if (validation.free_flag) {
    columns.add("FreeR_flag", 'I', [&](std::size_t row) {
      return rows[row].free_flag < 0 ? NAN : static_cast<float>(rows[row].free_flag);
    });
  }
  columns.add("F", "FQ", &Reflection::amplitude);
  const bool is_anomalous = columns.has(&Reflection::amplitude_plus) && columns.has(&Reflection::amplitude_minus);
  if (is_anomalous) {
    columns.add("F(+)", "GL", &Reflection::amplitude_plus);
    columns.add("F(-)", "GL", &Reflection::amplitude_minus);
  }
  if (std::ranges::any_of(rows, &Measurement::exists, &Reflection::intensity))
    columns.add("IMEAN", "JQ", &Reflection::intensity);
  if (columns.has(&Reflection::intensity_plus)) {
    columns.add("I(+)", "KM", &Reflection::intensity_plus);
    columns.add("I(-)", "KM", &Reflection::intensity_minus);
  }
  columns.add("FC", "PHIC", &MapCoefficients::model);
  columns.add("FOM", 'W', [&](std::size_t row) { return validation.coefficients[row].figure_of_merit; });
  columns.add("FWT", "PHWT", &MapCoefficients::two_fo_fc);
  columns.add("DELFWT", "PHDELWT", &MapCoefficients::fo_fc);
  if (is_anomalous) columns.add("FAN", "PHAN", &MapCoefficients::anomalous);
  return columns.file();
}

}  // namespace friedel
