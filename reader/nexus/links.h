#pragma once

#include <string>
#include <vector>

#include "reader/nexus/hdf5.h"

namespace friedel::hdf5 {

/// The file that a link in `from` means. Unlike the library, this never looks in the working folder, where a file of
/// that name would belong to another experiment.
std::string linked_file(const Node& from, const std::string& name);

/// The data set at `path` in `file`, which is "." for the file of `near`. Adds each file that it tries to `files`.
/// Throws FileError, which names the file at fault.
Node follow_links(const Node& near, const std::string& file, const std::string& path, std::vector<std::string>& files);

/// Whether it is a virtual data set with a virtual source. The library must not read one: if that leads back to the
/// first, it recurses until the stack ends.
bool has_virtual_source(const Node& data_set);

/// A regular selection of indices along the first dimension.
struct FrameSelection {
  hsize_t start = 0, stride = 1, count = H5S_UNLIMITED, block = 1;

  /// Its i-th index, or the largest number past its end.
  hsize_t frame(hsize_t i) const;
};

/// One part of a virtual data set.
struct Mapping {
  std::string file, path;
  FrameSelection source, target;
  bool takes_whole_frames = false;
};

/// Those that fill the first `planes` of the second of four dimensions, or all if there are fewer dimensions.
std::vector<Mapping> virtual_mappings(const Handle& creation_properties, const Shape& shape, hsize_t planes);

}  // namespace friedel::hdf5
