#include <cmath>

#include "common/parallel.h"
#include "writer/reflections/mtz_file.h"
#include "writer/reflections/reflection_files.h"

namespace friedel {
namespace {

Measurement anomalous_difference(const MergedReflection& reflection) {
  if (reflection.centric) return {0, 0};
  const Measurement plus = reflection.amplitude_plus, minus = reflection.amplitude_minus;
  return {plus.value - minus.value, std::sqrt(plus.sigma * plus.sigma + minus.sigma * minus.sigma)};
}

void fill_row(const MergedReflection& reflection, float* column) {
  for (const int index : reflection.hkl) *column++ = static_cast<float>(index);
  *column++ = static_cast<float>(reflection.free_flag);
  for (const Measurement& given :
       {reflection.intensity, reflection.intensity_plus, reflection.intensity_minus, reflection.amplitude,
        reflection.amplitude_plus, reflection.amplitude_minus, anomalous_difference(reflection)}) {
    // The bits of a computed NaN depend on the processor.
    const Measurement measurement = given.exists() && !std::isnan(given.value) ? given : Measurement{};
    *column++ = measurement.value;
    *column++ = measurement.sigma;
  }
  *column++ = static_cast<float>(reflection.count_plus);
  *column = static_cast<float>(reflection.count_minus);
}

}  // namespace

FileContent merged_mtz(const MergedData& data) {
  const MtzHeader header{
      .title = "Merged intensities",
      .cell = data.cell,
      .space_group = data.space_group,
      .wavelength = data.wavelength,
      .columns = {{"H", 'H'},        {"K", 'H'},    {"L", 'H'},       {"FreeR_flag", 'I'}, {"IMEAN", 'J'},
                  {"SIGIMEAN", 'Q'}, {"I(+)", 'K'}, {"SIGI(+)", 'M'}, {"I(-)", 'K'},       {"SIGI(-)", 'M'},
                  {"F", 'F'},        {"SIGF", 'Q'}, {"F(+)", 'G'},    {"SIGF(+)", 'L'},    {"F(-)", 'G'},
                  {"SIGF(-)", 'L'},  {"DANO", 'D'}, {"SIGDANO", 'Q'}, {"N(+)", 'I'},       {"N(-)", 'I'}}};
  const std::size_t width = header.columns.size();
  Buffer rows(data.reflections.size() * width * sizeof(float));
  parallel_blocks(data.reflections.size(), 8192, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) fill_row(data.reflections[i], &rows.as<float>()[i * width]);
  });
  return mtz_file(header, std::move(rows));
}

}  // namespace friedel
