#pragma once

#include <optional>

#include "common/codec/frame_format.h"
#include "reader/nexus/hdf5.h"

namespace friedel::hdf5 {

/// Lets the library itself read bitshuffle and LZ4 chunks.
bool register_filters();

/// The encoding of a data set's chunks, or nothing if only the library can undo its filters.
/// Throws CorruptDataError if that cannot either.
std::optional<Encoding> chunk_encoding(const Handle& creation_properties);

}  // namespace friedel::hdf5
