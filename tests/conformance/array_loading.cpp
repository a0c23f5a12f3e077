#include <catch2/catch_test_macros.hpp>

#include "common/codec/codec.h"
#include "image_analysis/decode/array_loader.h"
#include "tests/conformance/engines.h"
#include "tests/frames/frames.h"

namespace friedel::test {
namespace {

/// The sample frames, uncompressed.
struct SampleArray {
  explicit SampleArray(int geometry) : input(sample_frames(geometry)) {
    const PixelType type = input.frames->pixel_type();
    const std::size_t size = input.pixel_count() * bytes_per_pixel(type);
    pixels.resize(size * sample_frame_count);
    for (int i = 0; i < sample_frame_count; ++i) {
      std::vector<std::byte> stored(input.frames->expected_size(i));
      const Encoding encoding = input.frames->read(i, stored).encoding;
      decode_frame(encoding, stored, bytes_per_pixel(type), std::span(pixels).subspan(i * size, size));
    }
    array = {pixels.data(), type, sample_frame_count, static_cast<std::ptrdiff_t>(size)};
  }

  std::shared_ptr<ArrayLoader> loader(const Backend& backend) const {
    return make_array_loader(backend, plain_experiment(input.width, input.height, 1).detector, input.mask);
  }

  const DecodeInput& input;
  std::vector<std::byte> pixels;
  PixelArray array;
};

Run array_loading(const Backend& backend, int geometry) {
  const auto sample = std::make_shared<SampleArray>(geometry);
  return [backend, sample, loader = sample->loader(backend)](Size size) {
    return digest_of(counts_of(backend, loader->load(sample->array, 0, size == Size::small ? 1 : sample_frame_count)));
  };
}

const Conforming array_loading_joined({"loading of arrays", array_loading});

}  // namespace

TEST_CASE("Frames in an array get the codes that they get from a file") {
  const Backend cpu = Backend::cpu();
  const SampleArray sample(1);
  CHECK(counts_of(cpu, sample.loader(cpu)->load(sample.array, 1, 3)) ==
        counts_of(cpu, make_frame_decoder(cpu, sample.input)->decode(1, 3)));
}

}  // namespace friedel::test
