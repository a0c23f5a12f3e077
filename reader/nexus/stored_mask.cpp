#include "reader/nexus/stored_mask.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/codec/codec.h"
#include "common/errors.h"
#include "common/parallel.h"
#include "reader/io/decompressor.h"
#include "reader/io/mask_painter.h"
#include "reader/io/text.h"
#include "reader/nexus/chunks.h"
#include "reader/nexus/links.h"

namespace friedel {
namespace {

using hdf5::Node;

/// A chunk is often the whole mask, and touching that much fresh memory would take longer than decoding it.
void decode_chunk(const PlainFile& file, const hdf5::Chunk& chunk, std::size_t count, int value_bytes,
                  const PieceHandler& handle) {
  if (chunk.size > file.size()) throw CorruptDataError("a chunk lies outside the file");
  if (chunk.encoding != Encoding::deflate) {
    std::vector<std::byte> stored(chunk.size);
    stored.resize(file.read(chunk.offset, stored));
    if (chunk.encoding == Encoding::raw) count = std::min(count, stored.size() / value_bytes);
    return decode_pieces(chunk.encoding, stored, value_bytes, count, handle);
  }
  constexpr std::size_t batch = 16384;
  std::vector<std::byte> values(batch * value_bytes);
  const auto inflater = Decompressor::for_zlib(file, chunk.offset);
  for (std::size_t first = 0; first < count; first += batch) {
    const auto piece = std::span(values).first(std::min(batch, count - first) * value_bytes);
    if (inflater->read(piece) < piece.size()) throw CorruptDataError("a chunk is too short");
    handle(first, piece);
  }
}

void paint_chunks(const Node& data_set, const hdf5::ChunkTable& table, std::uint32_t bits, PixelMask& mask) {
  const hdf5::Shape shape = data_set.shape();
  const int value_bytes = data_set.number_format()->bytes;
  const MaskPainter painter(mask, value_bytes, bits);
  const PlainFile file(data_set.file());
  parallel_for(table.chunks.size(), [&](std::size_t i) {
    const hdf5::Chunk& chunk = table.chunks[i];
    const auto paint_rows = [&](std::size_t first, std::span<const std::byte> values) {
      for (std::size_t done = 0, total = values.size() / value_bytes, count = 0; done < total; done += count) {
        const std::size_t along = (first + done) % table.shape[1];
        const std::size_t row = chunk.start[0] + (first + done) / table.shape[1], column = chunk.start[1] + along;
        count = std::min<std::size_t>(total - done, table.shape[1] - along);
        if (row >= shape[0] || column >= shape[1]) continue;
        const std::size_t inside = std::min<std::size_t>(count, shape[1] - column);
        painter.paint(row * shape[1] + column, values.subspan(done * value_bytes, inside * value_bytes));
      }
    };
    decode_chunk(file, chunk, hdf5::element_count(table.shape), value_bytes, paint_rows);
  });
}

void paint_through_library(const Node& data_set, const hdf5::Shape& count, std::uint32_t bits, PixelMask& mask) {
  const hdf5::Shape start(count.size());
  const hdf5::Handle in_file(H5Dget_space(data_set.id()));
  const hdf5::Handle in_memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  std::vector<std::int64_t> values(hdf5::element_count(count));
  if (hdf5::has_virtual_source(data_set) ||
      H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr) < 0 ||
      H5Dread(data_set.id(), H5T_NATIVE_INT64, *in_memory, *in_file, H5P_DEFAULT, values.data()) < 0) {
    throw CorruptDataError("it cannot be read");
  }
  MaskPainter(mask, 8, bits).paint(0, std::as_bytes(std::span(values)));
}

}  // namespace

std::optional<PixelMask> read_mask(const Node& data_set, int width, int height, std::uint32_t bits) {
  const std::size_t pixels = static_cast<std::size_t>(width) * height;
  const auto format = data_set.number_format();
  hdf5::Shape shape = data_set.shape();
  // Of masks for each frame, the first stands for all.
  if (shape.size() > 2 && hdf5::element_count(shape) > pixels) shape[0] = 1;
  if (!format || shape.size() < 2 || shape.back() != static_cast<hsize_t>(width) ||
      hdf5::element_count(shape) != pixels) {
    return std::nullopt;
  }
  PixelMask mask(pixels);
  const bool is_plain = shape.size() == 2 && format->kind != NumberFormat::Kind::real && !format->big_endian;
  if (const auto table = is_plain ? hdf5::chunk_table(data_set, 16) : std::nullopt) {
    paint_chunks(data_set, *table, bits, mask);
  } else {
    paint_through_library(data_set, shape, bits, mask);
  }
  return mask;
}

std::optional<PixelMask> read_detector_masks(const Node& detector, Header& header) {
  std::vector<Node> stored;
  Node of_channel;
  for (const std::string& name : detector.names()) {
    const bool is_numbered = name.starts_with("pixel_mask_") && text::number(name.substr(11));
    if (name == "pixel_mask" || is_numbered) stored.push_back(detector / name);
    if (name.ends_with("_channel") && !name.starts_with("difference"))
      of_channel = of_channel | detector / name / "pixel_mask";
  }
  std::erase_if(stored, [](const Node& node) { return !node; });
  if (stored.empty()) stored.push_back(of_channel | detector / "detectorSpecific" / "pixel_mask");

  std::optional<PixelMask> all;
  for (const Node& data_set : stored) {
    if (!data_set) continue;
    try {
      auto mask = read_mask(data_set, header.width, header.height, rejecting_bits);
      if (!mask) throw CorruptDataError("its shape is not that of the images");
      if (all) mask->exclude(*all);
      all = std::move(mask);
    } catch (const CorruptDataError& error) {
      header.doubts.push_back(fmt::format("{} was left out: {}", text::printable(data_set.path()), error.what()));
    }
  }
  return all;
}

}  // namespace friedel
