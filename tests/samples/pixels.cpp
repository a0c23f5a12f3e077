#include "tests/samples/pixels.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <stdexcept>

#include "common/codec/codec.h"
#include "common/math/random.h"

namespace friedel::sample {
namespace {

std::uint64_t bits_of(double value, NumberFormat format) {
  if (format.kind != NumberFormat::Kind::real) return static_cast<std::int64_t>(value);
  if (format.bytes == 8) return std::bit_cast<std::uint64_t>(value);
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (format.bytes == 4 || value == 0) return single;
  return (single >> 16 & 0x8000) | ((single >> 23 & 0xFF) - 112) << 10 | (single >> 13 & 0x3FF);
}

}  // namespace

Pixels counts(int frame, int count) {
  Random random(frame);
  Pixels pixels(count);
  for (double& pixel : pixels) pixel = random.below(100);
  return pixels;
}

std::string stored(const Pixels& pixels, NumberFormat format, Encoding encoding) {
  std::string bytes;
  for (const double pixel : pixels) {
    const std::uint64_t bits = bits_of(pixel, format);
    for (int i = 0; i < format.bytes; ++i)
      bytes += static_cast<char>(bits >> 8 * (format.big_endian ? format.bytes - 1 - i : i));
  }
  const std::vector<std::byte> encoded = encode_frame(encoding, std::as_bytes(std::span(bytes)), format.bytes);
  return {reinterpret_cast<const char*>(encoded.data()), encoded.size()};
}

Pixels decoded(const Sweep& sweep, int frame) {
  std::vector<std::byte> bytes(sweep.frames->expected_size(frame));
  const StoredFrame found = sweep.frames->read(frame, bytes);
  if (found.encoding == Encoding::missing) return {};
  if (found.size > bytes.size()) throw std::logic_error("the frame is larger than was expected");
  const PixelType type = sweep.frames->pixel_type();
  Pixels pixels(sweep.experiment.detector.pixel_count());
  std::vector<std::byte> plain(pixels.size() * bytes_per_pixel(type));
  decode_frame(found.encoding, std::span(bytes).first(found.size), bytes_per_pixel(type), plain);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<double>(pixel_value(type, plain, i));
  return pixels;
}

std::string replaced(std::string text, std::string_view old_text, std::string_view new_text) {
  std::size_t at = text.find(old_text);
  if (at == std::string::npos) throw std::logic_error("the sample has no '" + std::string(old_text) + "'");
  for (; at != std::string::npos; at = text.find(old_text, at + new_text.size()))
    text.replace(at, old_text.size(), new_text);
  return text;
}

void write_file(const std::string& path, std::string_view content) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) throw std::runtime_error("cannot create " + path);
  const bool is_whole = content.empty() || std::fwrite(content.data(), content.size(), 1, file) == 1;
  if (std::fclose(file) != 0 || !is_whole) throw std::runtime_error("cannot write " + path);
}

}  // namespace friedel::sample
