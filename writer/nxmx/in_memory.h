#pragma once

#include <string>

#include "common/errors.h"
#include "writer/hdf5_output.h"

namespace friedel {

/// A NeXus file of about that many bytes, whose entry `fill` is given. `path` is for errors, which are FileError.
template <class Fill>
FileContent nexus_in_memory(const std::string& path, std::size_t bytes, const Fill& fill) {
  return Hdf5Node::make_file(path, bytes, "Free some memory",
                             [&](const Hdf5Node& file) { fill(file.group("entry", "NXentry")); });
}

}  // namespace friedel
