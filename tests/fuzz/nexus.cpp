// Masters that are sound HDF5, with any fields, links, layouts and mappings. HDF5's own parser is not the subject.
#include "tests/samples/nexus.h"

#include "tests/fuzz/fuzzing.h"
#include "tests/samples/contract.h"

namespace {

using namespace friedel;
using namespace friedel::sample;

std::string any_path(fuzz::Choices& choices) {
  static const std::string second = module + "_2", specific = detector + "/detectorSpecific";
  static const std::string paths[] = {data,
                                      data + "_000001",
                                      data + "_000003",
                                      detector + "/pixel_mask",
                                      detector + "/pixel_mask_1",
                                      omega,
                                      omega + "_end",
                                      omega + "_increment_set",
                                      "/entry/sample/transformations/phi",
                                      "/entry/sample/depends_on",
                                      "/entry/sample/goniometer/omega",
                                      "/entry/sample/goniometer/omega_range_average",
                                      "/entry/sample",
                                      "/entry/instrument/beam/incident_wavelength",
                                      "/entry/instrument/beam/incident_energy",
                                      "/entry/instrument/beam/incident_polarization_stokes",
                                      detector + "/transformations/det_z",
                                      detector + "/distance",
                                      detector + "/beam_center_x",
                                      detector + "/x_pixel_size",
                                      detector + "/sensor_thickness",
                                      detector + "/saturation_value",
                                      detector + "/underload_value",
                                      detector + "/adus_per_photon",
                                      detector + "/detector_number",
                                      detector + "/goniometer/two_theta",
                                      detector + "/geometry/orientation/value",
                                      detector + "/geometry/translation/distances",
                                      specific + "/x_pixels_in_detector",
                                      specific + "/y_pixels_in_detector",
                                      module,
                                      module + "/data_size",
                                      module + "/data_origin",
                                      module + "/module_offset",
                                      module + "/fast_pixel_direction",
                                      module + "/slow_pixel_direction",
                                      second + "/data_size"};
  return choices.pick(paths);
}

std::string any_text(fuzz::Choices& choices) {
  constexpr const char* words[] = {".",  "",         "m",     "mm",    "pixel",   "deg",      "rad",
                                   "eV", "rotation", "omega", "../..", "1 0 nan", "E-18-0133"};
  return choices.below(3) == 0 ? any_path(choices) : choices.pick(words);
}

std::string any_file(fuzz::Choices& choices) {
  constexpr const char* names[] = {"data.h5", ".", "absent.h5", "x.h5", "data%b.h5"};
  return choices.pick(names);
}

Numbers any_numbers(fuzz::Choices& choices, int count) {
  Numbers numbers(count);
  for (double& number : numbers) number = choices.number();
  return numbers;
}

Shape any_shape(fuzz::Choices& choices, std::size_t rank, hsize_t least = 1) {
  Shape shape(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    const hsize_t side = i + 1 == rank ? width : height;
    shape[i] = i + 2 < rank            ? least + choices.below(3)
               : choices.below(3) == 0 ? least + choices.below(side)
                                       : least * side;
  }
  return shape;
}

void write_array(Hdf5Writer& file, const std::string& path, fuzz::Choices& choices) {
  const Shape shape = any_shape(choices, 2 + choices.below(3));
  Storage storage{{static_cast<NumberFormat::Kind>(choices.below(3)), 2 << choices.below(3), choices.below(4) == 1},
                  static_cast<Encoding>(choices.below(6))};
  storage.contiguous = choices.below(4) == 1;
  storage.written = choices.below(4) == 1 ? 1 : HSIZE_UNDEF;
  if (choices.below(2) == 1) storage.chunk = any_shape(choices, shape.size());
  file.array(path, shape, counts(0, static_cast<int>(hdf5::element_count(shape))), storage);
}

void write_mappings(Hdf5Writer& file, const std::string& path, fuzz::Choices& choices) {
  const Shape shape = any_shape(choices, 3 + choices.below(2));
  std::vector<VirtualPart> parts(choices.below(3));
  for (VirtualPart& part : parts) {
    part = {any_file(choices), any_path(choices), any_shape(choices, 3), any_shape(choices, shape.size(), 0),
            1U + choices.below(2)};
  }
  file.virtual_array(path, shape, parts);
}

void add_module(Hdf5Writer& file) {
  file.group(module + "_2", "NXdetector_module");
  for (const char* name : {"/data_origin", "/data_size", "/fast_pixel_direction", "/slow_pixel_direction"}) {
    file.link(module + "_2" + name, "", module + name);
  }
}

void edit(Hdf5Writer& file, fuzz::Choices& choices) {
  constexpr const char *texts[] = {"units", "depends_on", "transformation_type", "offset_units"},
                       *vectors[] = {"vector", "offset", "image_nr_low"};
  const std::string path = any_path(choices), text = any_text(choices);
  const Numbers vector = any_numbers(choices, 3);
  const int kind = choices.below(11);
  if (kind == 0) file.remove(path);
  if (kind == 1) file.numbers(path, any_numbers(choices, 1 + choices.below(6)));
  if (kind == 2) file.text(path, text);
  if (kind == 3) file.attribute(path, choices.pick(texts), text);
  if (kind == 4) file.vector_attribute(path, choices.pick(vectors), vector);
  if (kind == 5) file.axis(path, any_numbers(choices, 2), "deg", vector, text);
  if (kind == 6) file.link(path, "", any_path(choices));
  if (kind == 7) file.link(path, any_file(choices), data);
  if (kind == 8) write_array(file, path, choices);
  if (kind == 9) write_mappings(file, path, choices);
  if (kind == 10) add_module(file);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  fuzz::Choices choices(bytes, size);
  const std::string folder = fuzz::empty_folder();
  try {
    Hdf5Writer frames_file(folder + "/data.h5"), file(folder + "/x.h5");
    (choices.below(4) == 1 ? write_old_eiger : write_nxmx)(file, 2);
    frames_file.array(data, {2, height, width}, frames(0, 2));
    file.link(data + "_000001", "data.h5", data);
    if (choices.below(4) == 1) write_array(frames_file, data, choices);
    for (int edits = 0; edits < 12 && !choices.empty(); ++edits) edit(file, choices);
  } catch (const std::invalid_argument&) {
    // HDF5 would not write the last edit. The others stand.
  }
  if (!opens_by_contract({folder + "/x.h5"})) opens_by_contract({folder}, {}, Purpose::describe);
  return 0;
}
