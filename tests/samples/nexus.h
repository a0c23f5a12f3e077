#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reader/nexus/hdf5.h"
#include "tests/samples/images.h"

namespace friedel::sample {

using hdf5::Shape;
using Numbers = std::vector<double>;

/// How an array lies in its file.
struct Storage {
  NumberFormat format = uint16;
  Encoding encoding = Encoding::bitshuffle_lz4;
  Shape chunk;  ///< Empty for one frame in each
  bool contiguous = false;
  /// Chunks that start at or past this index of the first dimension are not written.
  hsize_t written = HSIZE_UNDEF;
};

/// A part of a virtual data set: all of the source goes to a regular selection.
struct VirtualPart {
  std::string file, path;
  Shape source_shape;
  Shape start;
  hsize_t stride = 1;
};

/// Writes an HDF5 file. Groups appear as they are needed, and whatever was at a path is replaced.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(const std::string& path, hsize_t user_block = 0);

  void group(const std::string& path, const std::string& nx_class);
  void numbers(const std::string& path, const Numbers& values, const std::string& units = "");
  void text(const std::string& path, const std::string& value);
  void attribute(const std::string& path, const std::string& name, const std::string& value);
  void vector_attribute(const std::string& path, const std::string& name, const Numbers& values);
  /// A rotation if `units` is an angle's. The offset is in those units, or in mm for a rotation.
  void axis(const std::string& path, const Numbers& values, const std::string& units, const Numbers& vector,
            const std::string& depends_on, const Numbers& offset = {0, 0, 0});
  /// A soft link if `file` is empty.
  void link(const std::string& path, const std::string& file, const std::string& target);
  void array(const std::string& path, const Shape& shape, const Pixels& values, const Storage& storage = {});
  void virtual_array(const std::string& path, const Shape& shape, const std::vector<VirtualPart>& parts);
  void remove(const std::string& path);

 private:
  hdf5::Handle create(const std::string& path, hid_t type, const Shape& shape, hid_t properties = H5P_DEFAULT);
  void write_attribute(const std::string& path, const std::string& name, hid_t type, const Shape& shape,
                       const void* value);

  hdf5::Lock lock_;
  hdf5::Handle file_, link_properties_;
};

inline const std::string detector = "/entry/instrument/detector", module = detector + "/module";
inline const std::string omega = "/entry/sample/transformations/omega", data = "/entry/data/data";

/// counts() of `count` frames from `first` on.
Pixels frames(int first, int count);

/// The experiment of pilatus_header(), with pixel 5 masked and angles for `count` frames, but with no images.
void write_nxmx(Hdf5Writer& file, int count);
/// The same as old Eiger firmware wrote it: no module, and no transformations.
void write_old_eiger(Hdf5Writer& file, int count);

}  // namespace friedel::sample
