#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reader/nexus/hdf5.h"

namespace friedel::hdf5 {

struct Chunk {
  hsize_t start[4] = {};
  std::uint64_t offset = 0, size = 0;  ///< In the file
  Encoding encoding = Encoding::raw;
};

struct ChunkTable {
  Shape shape;                ///< Of each chunk
  std::vector<Chunk> chunks;  ///< Those that were written, in no order
};

/// Where a data set of up to four dimensions lies in its file, so that it can be read without the library and its
/// lock. A contiguous one is cut into chunks of `contiguous_rows` along its first dimension, the last perhaps shorter.
/// Nothing if only the library can read it. Throws CorruptDataError.
std::optional<ChunkTable> chunk_table(const Node& data_set, hsize_t contiguous_rows);

}  // namespace friedel::hdf5
