#pragma once

#include <string>

#include "common/errors.h"
#include "reader/nexus/hdf5.h"
#include "writer/hdf5_output.h"

namespace friedel {

/// A NeXus file of about that many bytes, whose entry `fill` is given. The library's lock is never held while a disk is
/// waited for. `path` is for errors, which are FileError.
template <class Fill>
FileContent nexus_in_memory(const std::string& path, std::size_t bytes, const Fill& fill) {
  const hdf5::Lock lock;
  try {
    const Hdf5Node file = Hdf5Node::create_in_memory(bytes);
    fill(file.group("entry", "NXentry"));
    return file.content();
  } catch (const Hdf5Failure&) {
    throw FileError(path, "cannot be made by the HDF5 library. Is there enough memory?");
  }
}

}  // namespace friedel
