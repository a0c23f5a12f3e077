#include "writer/reflections/reflections_hdf5.h"

#include <fmt/format.h>

#include <span>
#include <type_traits>

#include "common/version.h"
#include "writer/hdf5_output.h"

namespace friedel {
namespace {

constexpr int format_version = 1;

template <class T>
hid_t stored_type() {
  if constexpr (std::is_same_v<T, float>) return H5T_NATIVE_FLOAT;
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Vec3> || std::is_same_v<T, Mat3>)
    return H5T_NATIVE_DOUBLE;
  if constexpr (std::is_same_v<T, std::uint8_t>) return H5T_NATIVE_UINT8;
  if constexpr (std::is_same_v<T, std::uint16_t>) return H5T_NATIVE_UINT16;
  return H5T_NATIVE_INT;
}

/// A group of data sets, each with a row for each item.
template <class Item>
class Table {
 public:
  template <class Allocator>
  Table(const Hdf5Node& parent, const std::string& name, const std::vector<Item, Allocator>& items)
      : node(parent.group(name, "NXcollection")), items_(items) {}

  /// `value` is a member, or a function of the item.
  template <class Value>
  Hdf5Node add(const std::string& name, const Value& value) const {
    using T = std::remove_cvref_t<std::invoke_result_t<Value, const Item&>>;
    std::vector<T> column;
    column.reserve(items_.size());
    for (const Item& item : items_) column.push_back(std::invoke(value, item));
    std::vector<hsize_t> shape{column.size()};
    if constexpr (std::is_same_v<T, Miller> || std::is_same_v<T, Vec3>) shape.push_back(3);
    if constexpr (std::is_same_v<T, std::array<int, 2>>) shape.push_back(2);
    return node.dataset(name, stored_type<T>(), shape, column.data());
  }

  const Hdf5Node node;

 private:
  std::span<const Item> items_;
};

void add_merged(const Hdf5Node& entry, const std::vector<MergedReflection>& reflections) {
  using Row = MergedReflection;
  const Table table(entry, "merged", reflections);
  table.add("hkl", &Row::hkl);
  for (const auto& [name, member] : {std::pair("intensity", &Row::intensity),
                                     {"intensity_plus", &Row::intensity_plus},
                                     {"intensity_minus", &Row::intensity_minus},
                                     {"amplitude", &Row::amplitude},
                                     {"amplitude_plus", &Row::amplitude_plus},
                                     {"amplitude_minus", &Row::amplitude_minus}}) {
    table.add(name, [&](const Row& row) { return (row.*member).value; });
    table.add(fmt::format("{}_sigma", name), [&](const Row& row) { return (row.*member).sigma; });
  }
  table.add("count_plus", &Row::count_plus);
  table.add("count_minus", &Row::count_minus);
  table.add("free_flag", &Row::free_flag);
}

void add_observations(const Hdf5Node& entry, Observations observations) {
  std::erase_if(observations, [](const Observation& seen) { return (seen.flags & Observation::rejected) != 0; });
  const Table table(entry, "observations", observations);
  table.add("hkl", &Observation::hkl);
  table.add("sweep", &Observation::sweep);
  for (const auto& [name, member] : {std::pair("intensity", &Observation::intensity),
                                     {"intensity_sigma", &Observation::sigma},
                                     {"scale", &Observation::scale},
                                     {"correction", &Observation::correction},
                                     {"fraction", &Observation::fraction},
                                     {"background", &Observation::background},
                                     {"x", &Observation::x},
                                     {"y", &Observation::y},
                                     {"z", &Observation::z}}) {
    table.add(name, member);
  }
  for (const auto& [name, flag] :
       {std::pair("overloaded", Observation::overloaded), {"on_ice_ring", Observation::on_ice_ring}}) {
    table.add(name, [&](const Observation& seen) -> std::uint8_t { return (seen.flags & flag) != 0 ? 1 : 0; });
  }
}

void add_vector(const Hdf5Node& group, const std::string& name, Vec3 vector) {
  group.dataset(name, stored_type<Vec3>(), {3}, &vector);
}

void add_detector(const Hdf5Node& sweep, const Detector& detector) {
  if (detector.panels.empty()) return;
  const Table table(sweep, "panels", detector.panels);
  table.add("origin", &Panel::origin).set("units", "mm");
  table.add("fast", &Panel::fast);
  table.add("slow", &Panel::slow);
  table.add("pixel_width", &Panel::pixel_width).set("units", "mm");
  table.add("pixel_height", &Panel::pixel_height).set("units", "mm");
  table.add("size", [](const Panel& panel) { return std::array{panel.width, panel.height}; });
  table.add("first_pixel", [](const Panel& panel) { return std::array{panel.first_column, panel.first_row}; });
  sweep.number("sensor_thickness", detector.sensor.thickness, "mm");
  sweep.number("sensor_attenuation", detector.sensor.attenuation, "1/mm");
}

void add_crystal(const Hdf5Node& sweep, const Experiment& experiment) {
  if (!experiment.crystal) return;
  std::vector<Mat3> bases = experiment.crystal->basis_along_scan;
  if (bases.size() < 2) bases.assign(2, experiment.crystal->basis);
  // A reader then needs only the scanned axis, whatever else the goniometer has.
  for (Mat3& basis : bases) basis = experiment.goniometer.rotation(0) * basis;
  sweep.dataset("basis", stored_type<Mat3>(), {bases.size(), 3, 3}, bases.data()).set("units", "1/angstrom");
  sweep.number("mosaicity", experiment.crystal->mosaicity, "degrees");
}

void add_sweep(const Hdf5Node& sweep, const Experiment& experiment) {
  sweep.number("wavelength", experiment.beam.wavelength, "angstrom");
  add_vector(sweep, "beam_direction", experiment.beam.direction);
  sweep.number("polarisation", experiment.beam.polarisation_fraction, "1");
  add_vector(sweep, "polarisation_normal", experiment.beam.polarisation_normal);
  add_vector(sweep, "axis", experiment.goniometer.rotation_axis());
  sweep.number("start_angle", experiment.scan.start, "degrees");
  sweep.number("rotation_step", experiment.scan.step, "degrees");
  sweep.integer("frames", experiment.scan.frame_count);
  sweep.integer("first_frame", experiment.scan.first_frame_number);
  add_detector(sweep, experiment.detector);
  add_crystal(sweep, experiment);
}

}  // namespace

FileContent reflections_hdf5(const Reduction& reduction, const std::string& path, const Labels& labels) {
  const UnmergedData& unmerged = reduction.unmerged;
  const std::size_t bytes = sizeof(Observation) * unmerged.observations.size() +
                            sizeof(MergedReflection) * reduction.merged.reflections.size();
  return Hdf5Node::make_file(path, bytes, "Leave out --write h5, or use fewer frames", [&](const Hdf5Node& file) {
    file.set("format", "friedel-reflections");
    file.set_integer("format_version", format_version);
    file.set("version", version());
    add_labels(file, labels);
    file.text("space_group", reduction.merged.space_group);
    const std::array cell = reduction.merged.cell.parameters();
    file.dataset("cell", stored_type<double>(), {cell.size()}, cell.data());
    add_merged(file, reduction.merged.reflections);
    add_observations(file, unmerged.observations);
    const Hdf5Node sweeps = file.group("sweeps", "NXcollection");
    for (std::size_t i = 0; i < unmerged.sweeps.size(); ++i) {
      add_sweep(sweeps.group(std::to_string(i), "NXcollection"), unmerged.sweeps[i]);
    }
  });
}

}  // namespace friedel
