#include "tests/samples/nexus.h"

#include <algorithm>
#include <stdexcept>

namespace friedel::sample {
namespace {

using hdf5::Handle;

Handle space_of(const Shape& shape) {
  return Handle(shape.empty() ? H5Screate(H5S_SCALAR)
                              : H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

Handle text_type(std::size_t size) {
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(*type, size);
  return type;
}

Handle type_of(NumberFormat format) {
  const bool is_real = format.kind == NumberFormat::Kind::real;
  const Handle type(H5Tcopy(!is_real            ? H5T_STD_I8LE
                            : format.bytes == 8 ? H5T_IEEE_F64LE
                            : format.bytes == 4 ? H5T_IEEE_F32LE
                                                : H5T_IEEE_F16LE));
  if (!is_real) {
    H5Tset_precision(*type, 8 * format.bytes);
    H5Tset_sign(*type, format.kind == NumberFormat::Kind::signed_integer ? H5T_SGN_2 : H5T_SGN_NONE);
  }
  if (format.big_endian) H5Tset_order(*type, H5T_ORDER_BE);
  return type;
}

void set_filters(const Handle& properties, const Storage& storage) {
  const Encoding encoding = storage.encoding;
  const unsigned settings[] = {0, 4, static_cast<unsigned>(storage.format.bytes), 0,
                               encoding == Encoding::bitshuffle_lz4 ? 2U : 3U};
  if (encoding == Encoding::bitshuffle_lz4 || encoding == Encoding::bitshuffle_zstd)
    H5Pset_filter(*properties, 32008, 0, 5, settings);
  if (encoding == Encoding::lz4) H5Pset_filter(*properties, 32004, 0, 0, nullptr);
  if (encoding == Encoding::shuffle_deflate) H5Pset_shuffle(*properties);
  if (encoding == Encoding::deflate || encoding == Encoding::shuffle_deflate) H5Pset_deflate(*properties, 4);
}

/// The place of an array's element, from its number.
Shape unravel(hsize_t index, const Shape& shape) {
  Shape place(shape.size());
  for (std::size_t i = shape.size(); i-- > 0; index /= shape[i]) place[i] = index % shape[i];
  return place;
}

Pixels cut_chunk(const Pixels& values, const Shape& shape, const Shape& start, const Shape& chunk) {
  Pixels part(hdf5::element_count(chunk));
  for (hsize_t i = 0; i < part.size(); ++i) {
    const Shape place = unravel(i, chunk);
    hsize_t index = 0;
    bool is_inside = true;
    for (std::size_t k = 0; k < shape.size(); ++k) {
      is_inside = is_inside && start[k] + place[k] < shape[k];
      index = index * shape[k] + start[k] + place[k];
    }
    if (is_inside) part[i] = values.at(index);
  }
  return part;
}

void write_common(Hdf5Writer& file) {
  file.group("/entry", "NXentry");
  file.group("/entry/data", "NXdata");
  file.group(detector, "NXdetector");
  file.numbers("/entry/instrument/beam/incident_wavelength", {0.9795}, "angstrom");
  file.text(detector + "/description", "Sample detector");
  file.text(detector + "/sensor_material", "Silicon");
  file.numbers(detector + "/sensor_thickness", {450e-6}, "m");
  file.numbers(detector + "/x_pixel_size", {172e-6}, "m");
  file.numbers(detector + "/y_pixel_size", {172e-6}, "m");
  file.numbers(detector + "/beam_center_x", {11.5}, "pixel");
  file.numbers(detector + "/beam_center_y", {9.25}, "pixel");
}

void write_mask(Hdf5Writer& file, const std::string& path) {
  Pixels mask(width * height);
  mask[5] = 2;
  file.array(path, {height, width}, mask, {{NumberFormat::Kind::unsigned_integer, 4}, Encoding::deflate});
}

Numbers angles(int count) {
  Numbers values(count);
  for (int i = 0; i < count; ++i) values[i] = 10 + 0.5 * i;
  return values;
}

}  // namespace

Hdf5Writer::Hdf5Writer(const std::string& path, hsize_t user_block) : link_properties_(H5Pcreate(H5P_LINK_CREATE)) {
  const Handle properties(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_userblock(*properties, user_block);
  file_ = Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, *properties, H5P_DEFAULT));
  if (!file_) throw std::logic_error("cannot create " + path);
  H5Pset_create_intermediate_group(*link_properties_, 1);
}

void Hdf5Writer::remove(const std::string& path) { H5Ldelete(*file_, path.c_str(), H5P_DEFAULT); }

Handle Hdf5Writer::create(const std::string& path, hid_t type, const Shape& shape, hid_t properties) {
  remove(path);
  const Handle data_set(
      H5Dcreate2(*file_, path.c_str(), type, *space_of(shape), *link_properties_, properties, H5P_DEFAULT));
  if (!data_set) throw std::invalid_argument("cannot create " + path);
  return data_set;
}

void Hdf5Writer::write_attribute(const std::string& path, const std::string& name, hid_t type, const Shape& shape,
                                 const void* value) {
  const Handle object(H5Oopen(*file_, path.c_str(), H5P_DEFAULT));
  H5Adelete(*object, name.c_str());
  if (H5Awrite(*Handle(H5Acreate2(*object, name.c_str(), type, *space_of(shape), H5P_DEFAULT, H5P_DEFAULT)), type,
               value) < 0) {
    throw std::invalid_argument("cannot write " + name + " of " + path);
  }
}

void Hdf5Writer::group(const std::string& path, const std::string& nx_class) {
  const Handle created(H5Gcreate2(*file_, path.c_str(), *link_properties_, H5P_DEFAULT, H5P_DEFAULT));
  attribute(path, "NX_class", nx_class);
}

void Hdf5Writer::numbers(const std::string& path, const Numbers& values, const std::string& units) {
  const Handle data_set = create(path, H5T_NATIVE_DOUBLE, values.size() == 1 ? Shape{} : Shape{values.size()});
  H5Dwrite(*data_set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  if (!units.empty()) attribute(path, "units", units);
}

// Fields are of variable length and attributes of fixed length, so that both kinds are read.
void Hdf5Writer::text(const std::string& path, const std::string& value) {
  const Handle type = text_type(H5T_VARIABLE);
  const char* letters = value.c_str();
  H5Dwrite(*create(path, *type, {}), *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<const void*>(&letters));
}

void Hdf5Writer::attribute(const std::string& path, const std::string& name, const std::string& value) {
  write_attribute(path, name, *text_type(std::max<std::size_t>(value.size(), 1)), {}, value.c_str());
}

void Hdf5Writer::vector_attribute(const std::string& path, const std::string& name, const Numbers& values) {
  write_attribute(path, name, H5T_NATIVE_DOUBLE, {values.size()}, values.data());
}

void Hdf5Writer::axis(const std::string& path, const Numbers& values, const std::string& units, const Numbers& vector,
                      const std::string& depends_on, const Numbers& offset) {
  const bool rotates = units == "deg" || units == "rad";
  numbers(path, values, units);
  attribute(path, "transformation_type", rotates ? "rotation" : "translation");
  attribute(path, "depends_on", depends_on);
  vector_attribute(path, "vector", vector);
  vector_attribute(path, "offset", offset);
  if (rotates) attribute(path, "offset_units", "mm");
}

void Hdf5Writer::link(const std::string& path, const std::string& file, const std::string& target) {
  remove(path);
  if (file.empty()) {
    H5Lcreate_soft(target.c_str(), *file_, path.c_str(), *link_properties_, H5P_DEFAULT);
  } else {
    H5Lcreate_external(file.c_str(), target.c_str(), *file_, path.c_str(), *link_properties_, H5P_DEFAULT);
  }
}

void Hdf5Writer::array(const std::string& path, const Shape& shape, const Pixels& values, const Storage& storage) {
  const Handle type = type_of(storage.format);
  if (storage.contiguous) {
    H5Dwrite(*create(path, *type, shape), *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored(values, storage.format).data());
    return;
  }
  Shape chunk = storage.chunk, grid = shape;
  if (chunk.empty()) {
    chunk = shape;
    std::fill(chunk.begin(), chunk.end() - 2, 1);
  }
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(*properties, static_cast<int>(chunk.size()), chunk.data());
  set_filters(properties, storage);
  const Handle data_set = create(path, *type, shape, *properties);
  for (std::size_t k = 0; k < shape.size(); ++k) grid[k] = (shape[k] + chunk[k] - 1) / chunk[k];
  for (hsize_t i = 0; i < hdf5::element_count(grid) && !values.empty(); ++i) {
    Shape start = unravel(i, grid);
    std::ranges::transform(start, chunk, start.begin(), std::multiplies{});
    if (start[0] >= storage.written) break;
    const std::string bytes = stored(cut_chunk(values, shape, start, chunk), storage.format, storage.encoding);
    H5Dwrite_chunk(*data_set, H5P_DEFAULT, 0, start.data(), bytes.size(), bytes.data());
  }
}

void Hdf5Writer::virtual_array(const std::string& path, const Shape& shape, const std::vector<VirtualPart>& parts) {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE)), space = space_of(shape);
  for (const VirtualPart& part : parts) {
    Shape stride(shape.size(), 1), count = part.source_shape;
    stride[0] = part.stride;
    if (count.size() < shape.size()) count.insert(count.begin() + 1, 1);
    H5Sselect_hyperslab(*space, H5S_SELECT_SET, part.start.data(), stride.data(), count.data(), nullptr);
    H5Pset_virtual(*properties, *space, part.file.c_str(), part.path.c_str(), *space_of(part.source_shape));
  }
  create(path, H5T_STD_U16LE, shape, *properties);
}

Pixels frames(int first, int count) {
  Pixels all;
  for (int frame = first; frame < first + count; ++frame) std::ranges::copy(counts(frame), std::back_inserter(all));
  return all;
}

void write_nxmx(Hdf5Writer& file, int count) {
  write_common(file);
  write_mask(file, detector + "/pixel_mask");
  file.numbers(detector + "/saturation_value", {50000});
  file.text("/entry/sample/depends_on", omega);
  file.axis(omega, angles(count), "deg", {-1, 0, 0}, ".");
  file.numbers(omega + "_increment_set", {0.5}, "deg");
  file.axis(detector + "/transformations/det_z", {170}, "mm", {0, 0, 1}, ".");
  file.group(module, "NXdetector_module");
  file.numbers(module + "/data_origin", {0, 0});
  file.numbers(module + "/data_size", {height, width});
  file.axis(module + "/module_offset", {0}, "m", {1, 0, 0}, detector + "/transformations/det_z",
            {1.978e-3, 1.591e-3, 0});
  file.axis(module + "/fast_pixel_direction", {172e-6}, "m", {-1, 0, 0}, "module_offset");
  file.axis(module + "/slow_pixel_direction", {172e-6}, "m", {0, -1, 0}, "module_offset");
}

void write_old_eiger(Hdf5Writer& file, int count) {
  write_common(file);
  write_mask(file, detector + "/detectorSpecific/pixel_mask");
  file.numbers(detector + "/detectorSpecific/detectorModule_000/countrate_correction_count_cutoff", {50000});
  file.numbers(detector + "/geometry/orientation/value", {-1, 0, 0, 0, -1, 0});
  file.numbers(detector + "/geometry/translation/distances", {1.978e-3, 1.591e-3, -0.17});
  file.numbers("/entry/sample/goniometer/omega", angles(count), "degree");
  file.numbers("/entry/sample/goniometer/omega_range_average", {0.5}, "degree");
  file.numbers("/entry/sample/goniometer/phi", Numbers(count, 45), "degree");
}

}  // namespace friedel::sample
