#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <gemmi/symmetry.hpp>

#include "common/errors.h"
#include "common/limits.h"
#include "common/parallel.h"
#include "reader/io/text.h"
#include "reader/reflections/formats.h"
#include "reader/reflections/xds_header.h"

namespace friedel::reflections {
namespace {

struct XdsRecord {
  Observation seen;  ///< Its `z` is the file's ZD
  bool rejected = false;
  float highest_count = 0;
};

class RecordReader {
 public:
  explicit RecordReader(const XdsHeader& header) : header_(header) {
    if (header.is_merged())
      throw CorruptDataError("holds merged data. Give the file that was written with MERGE=FALSE.");
    if (std::min({h_, k_, l_, intensity_, sigma_, z_}) < 0 || count_ > most_items) {
      throw CorruptDataError("its header does not place the items H, K, L, IOBS, SIGMA(IOBS) and ZD");
    }
    // INTEGRATE and CORRECT inflate each variance to a (v + b I²). Scaling fits its own model to v.
    const std::vector<double> model = header.numbers("variance_model", 2);
    if (!model.empty() && model[0] > 0 && model[1] >= 0) variance_model_ = {model[0], model[1]};
  }

  XdsRecord read(std::string_view line) const {
    std::array<double, most_items> items;
    for (int i = 0; i < count_; ++i) {
      const std::optional<double> number = take_number(line);
      if (!number || std::fabs(*number) > 1e30) throw CorruptDataError(fmt::format("item {} is not a number", i + 1));
      items[i] = *number;
    }
    const auto item = [&](int place, double otherwise = 0) {
      return static_cast<float>(place < 0 ? otherwise : items[place]);
    };
    if (items[sigma_] <= 0) return {.rejected = true};
    const double data_set = item(data_set_, 1);
    if (data_set < 1 || data_set > limits::sweeps)
      throw CorruptDataError(fmt::format("ISET is not from 1 to {}", limits::sweeps));
    if (std::fabs(items[z_]) > limits::frames) throw CorruptDataError(fmt::format("ZD is beyond {}", limits::frames));
    const double variance = math::square(items[sigma_]) / variance_model_[0];
    const double counted = variance - variance_model_[1] * math::square(items[intensity_]);
    const Observation seen{.hkl = {checked_index(items[h_]), checked_index(items[k_]), checked_index(items[l_])},
                           .intensity = item(intensity_),
                           // The file's four digits cannot resolve a smaller share.
                           .sigma = static_cast<float>(std::sqrt(std::max(counted, 0.002 * variance))),
                           .x = item(x_) - 0.5F,
                           .y = item(y_) - 0.5F,
                           .z = item(z_),
                           .fraction = item(peak_, 100) / 100,
                           .correction = item(correction_) > 0 ? item(correction_) : 1,
                           .sweep = static_cast<std::uint16_t>(data_set - 1)};
    return {.seen = seen, .highest_count = item(highest_count_)};
  }

 private:
  static constexpr int most_items = 32;

  const XdsHeader& header_;
  int h_ = header_.item("h"), k_ = header_.item("k"), l_ = header_.item("l");
  int intensity_ = header_.item("iobs"), sigma_ = header_.item("sigma(iobs)");
  int x_ = header_.item("xd"), y_ = header_.item("yd"), z_ = header_.item("zd");
  int correction_ = header_.item("rlp"), peak_ = header_.item("peak"), highest_count_ = header_.item("maxc");
  int data_set_ = header_.item("iset");
  int count_ =
      1 + std::max({h_, k_, l_, intensity_, sigma_, x_, y_, z_, correction_, peak_, highest_count_, data_set_});
  std::array<double, 2> variance_model_{1, 0};
};

std::vector<XdsRecord> read_records(std::string_view content, const XdsHeader& header) {
  const RecordReader reader(header);
  const std::size_t last_comment = content.rfind('!');
  if (last_comment < header.size() || !text::lower(content.substr(last_comment, 12)).starts_with("!end_of_data")) {
    throw CorruptDataError("is cut short: it has no !END_OF_DATA line");
  }
  // A block reads the lines that start in it.
  const std::string_view data = content.substr(0, last_comment);
  return concatenate(map_blocks(data.size() - header.size(), 1 << 20, [&](std::size_t begin, std::size_t end) {
    std::vector<XdsRecord> block;
    for (std::size_t at = data.find('\n', header.size() + begin - 1); at < header.size() + end - 1;) {
      const std::size_t start = at + 1;
      at = data.find('\n', start);
      const std::string_view line = text::trim(data.substr(start, at - start));
      if (line.empty() || line[0] == '!') continue;
      try {
        block.push_back(reader.read(line));
      } catch (const CorruptDataError& error) {
        throw CorruptDataError(
            fmt::format("line {}: {}", std::ranges::count(data.substr(0, start), '\n') + 1, error.what()));
      }
    }
    return block;
  }));
}

/// INTEGRATE.HKL does not state OVERLOAD. But a high count that several peaks reach, and none passes, is saturation.
double overload_of(const std::vector<XdsRecord>& records, const XdsHeader& header) {
  if (const auto stated = header.number("overload")) return *stated;
  constexpr float least_saturation = 4095;
  if (records.empty()) return math::infinity;
  const float highest = std::ranges::max(records, {}, &XdsRecord::highest_count).highest_count;
  const bool saturates =
      highest >= least_saturation && std::ranges::count(records, highest, &XdsRecord::highest_count) > 1;
  return saturates ? highest - 0.5 : math::infinity;
}

/// Without the overloads, as in CORRECT: INTEGRATE takes their saturated pixels for counts.
Observations usable_observations(const std::vector<XdsRecord>& records, const XdsHeader& header, FileNotes& notes) {
  const double overload = overload_of(records, header);
  Observations observations;
  observations.reserve(records.size());
  for (const XdsRecord& record : records) {
    if (!record.rejected && record.highest_count <= overload) observations.push_back(record.seen);
  }
  const std::size_t rejected = std::ranges::count(records, true, &XdsRecord::rejected);
  notes.leave_out(rejected, "that XDS rejected");
  notes.leave_out(records.size() - rejected - observations.size(), "with a saturated pixel");
  return observations;
}

/// Makes a sweep of each data set that has observations, and counts their `z` from its first frame.
void add_sweeps(UnmergedData& data, const XdsHeader& header, std::vector<std::string>& notes) {
  std::vector<std::pair<float, float>> ranges(limits::sweeps, {INFINITY, -INFINITY});
  for (const Observation& seen : data.observations) {
    auto& [low, high] = ranges[seen.sweep];
    low = std::min(low, seen.z);
    high = std::max(high, seen.z);
  }
  std::vector<std::uint16_t> numbers;
  for (int data_set = 1; const auto& [low, high] : ranges) {
    numbers.push_back(static_cast<std::uint16_t>(data.sweeps.size()));
    const std::vector<double> stated = header.numbers("data_range", 2, data_set);
    if (const int own = data_set++; low <= high) {
      Scan& scan = data.sweeps.emplace_back(header.experiment(own)).scan;
      const bool usable = !stated.empty() && stated[0] >= 0 && stated[0] <= stated[1] && stated[1] <= limits::frames;
      scan.first_frame_number = static_cast<int>(usable ? stated[0] : std::max(low, 0.0F) + 1);
      scan.frame_count =
          std::max(static_cast<int>(usable ? stated[1] : std::ceil(high)) - scan.first_frame_number + 1, 1);
      if (scan.step == 0 || scan.step >= 90) {
        notes.push_back(
            fmt::format("data set {} has no OSCILLATION_RANGE, so {}° is assumed", own, assumed_frame_width));
        scan.step = assumed_frame_width;
      }
      scan.start += scan.step * (scan.first_frame_number - 1);
    }
  }
  for (Observation& seen : data.observations) {
    seen.sweep = numbers[seen.sweep];
    seen.z -= static_cast<float>(data.sweeps[seen.sweep].scan.first_frame_number - 1);
  }
}

/// INTEGRATE corrects as for an unpolarised beam, and leaves the rest to CORRECT, whose input the file does not hold.
void complete_polarisation(UnmergedData& data, std::vector<std::string>& notes) {
  Experiment& sweep = data.sweeps[0];
  if (sweep.beam.is_of_electrons()) return;
  if (sweep.detector.panels.empty() || sweep.beam.has_tube_wavelength()) {
    sweep.beam.polarisation_fraction = Beam::unpolarised;
    notes.emplace_back("INTEGRATE.HKL does not state the polarisation, so an unpolarised beam is assumed");
    return;
  }
  notes.emplace_back("INTEGRATE.HKL does not state the polarisation, so 0.99 in the plane normal to y is assumed");
  Beam unpolarised = sweep.beam;
  unpolarised.polarisation_fraction = Beam::unpolarised;
  sweep.beam.polarisation_fraction = 0.99;
  for (Observation& seen : data.observations) {
    const Vec3 ray = unit(sweep.detector.panels[0].lab_position({seen.x, seen.y}));
    const auto factor = static_cast<float>(unpolarised.polarisation_factor(ray) / sweep.beam.polarisation_factor(ray));
    for (float* value : {&seen.intensity, &seen.sigma, &seen.correction}) *value *= factor;
  }
}

}  // namespace

UnmergedData parse_xds(std::string_view content, FileNotes& notes) {
  const XdsHeader header(content);
  UnmergedData data{.observations = usable_observations(read_records(content, header), header, notes)};
  const std::vector<double> cell = header.numbers("unit_cell_constants", 6);
  if (cell.empty()) throw CorruptDataError("its header has no UNIT_CELL_CONSTANTS");
  data.cell = checked_cell({cell[0], cell[1], cell[2], cell[3], cell[4], cell[5]});
  const double number = header.number("space_group_number").value_or(1);
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_number(static_cast<int>(std::clamp(number, -1.0, 1e6)));
  if (group == nullptr) throw CorruptDataError(fmt::format("{} is not the number of a space group", number));
  data.space_group = group->xhm();
  add_sweeps(data, header, notes.assumed);
  if (header.is_from_integrate() && !data.sweeps.empty()) complete_polarisation(data, notes.assumed);
  return data;
}

}  // namespace friedel::reflections
