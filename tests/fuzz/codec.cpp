// The decoders of frames, on damaged bytes and on what the encoders make of any pixels.
#include "common/codec/codec.h"

#include <algorithm>

#include "common/errors.h"
#include "reader/io/stored_pixels.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace friedel;
  fuzz::Choices choices(data, size);
  const auto encoding = static_cast<Encoding>(choices.below(static_cast<int>(Encoding::missing)));
  const int pixel_bytes = 1 << choices.below(4), high = choices.below(256);
  const std::size_t count = 1 + 256 * high + choices.below(256);
  const NumberFormat format{static_cast<NumberFormat::Kind>(choices.below(3)), pixel_bytes, choices.below(2) == 1};
  // A buffer of its own, so that the sanitizer sees a read of even one byte too many.
  const std::string rest = choices.rest();
  const std::vector<std::byte> stored(std::as_bytes(std::span(rest)).begin(), std::as_bytes(std::span(rest)).end());

  try {
    std::vector<std::byte> pixels(count * pixel_bytes), converted(count * bytes_per_pixel(format.delivered()));
    decode_frame(encoding, stored, pixel_bytes, pixels);
    if (format.is_supported()) convert_pixels(format, encoding, stored, converted);
  } catch (const CorruptDataError&) {
    // The only way in which a decoder may fail.
  }

  const int size_of_pixel = encoding == Encoding::byte_offset ? 4 : pixel_bytes;
  const auto pixels = std::span(stored).first(stored.size() - stored.size() % size_of_pixel);
  if (pixels.empty()) return 0;
  std::vector<std::byte> again(pixels.size());
  decode_frame(encoding, encode_frame(encoding, pixels, size_of_pixel), size_of_pixel, again);
  if (!std::ranges::equal(pixels, again)) throw std::logic_error("pixels changed on their way through the codec");
  return 0;
}
