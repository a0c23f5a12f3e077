#include <catch2/catch_test_macros.hpp>

#include "common/math/random.h"
#include "common/pixel_mask.h"
#include "tests/frames/frames.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/support.h"

using namespace friedel;
using Values = std::vector<std::int64_t>;

namespace {

// The values are repeated, so that each meets both the vector and the scalar code.
Values preprocessed(PixelType type, Detector detector, const Values& values, int masked = -1) {
  detector.width = static_cast<int>(values.size());
  detector.height = 37;
  const auto frames = std::make_shared<test::MemoryFrames>(type);
  PixelMask mask(detector.pixel_count());
  Values image;
  for (int row = 0; row < detector.height; ++row) {
    if (masked >= 0) mask.exclude(image.size() + masked);
    image.insert(image.end(), values.begin(), values.end());
  }
  frames->add(Encoding::bitshuffle_lz4, image);
  const auto decoder = make_frame_decoder(Backend::cpu(), {frames, detector, MaskTable(mask.words())});
  const Values counts = test::counts_of(Backend::cpu(), decoder->decode(0, 1));
  REQUIRE(std::equal(counts.begin() + detector.width, counts.end(), counts.begin()));
  return {counts.begin(), counts.begin() + detector.width};
}

struct Mixture {
  std::shared_ptr<test::MemoryFrames> frames;
  DecodeInput input;
};

// Sparse counts, runs, and values of every size, in frames of the given encodings.
Mixture mixture(PixelType type, int width, int height, const std::vector<Encoding>& encodings) {
  Detector detector = test::plain_experiment(width, height, 1).detector;
  const auto frames = std::make_shared<test::MemoryFrames>(type);
  PixelMask mask(detector.pixel_count());
  Random random(width);
  for (const Encoding encoding : encodings) {
    Values values(detector.pixel_count());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool wild = random.below(i % 9000 < 300 ? 2 : 700) == 0;
      values[i] = wild ? static_cast<std::int64_t>(random.bits()) >> (31 + random.below(30)) : random.poisson(0.2);
      if (i % 1000 < 12) values[i] = -1;
      if (i % 7001 < 40) values[i] = i % 2 == 0 ? -128 : 0;  // Escapes whose payload looks like an escape
    }
    frames->add(encoding, values);
    mask.exclude(random.below(values.size()));
  }
  return {frames, {frames, detector, MaskTable(mask.words())}};
}

}  // namespace

TEST_CASE("Stored values become counts, gaps or overloads, with every instruction set") {
  test::for_each_instruction_set([] {
    CHECK(preprocessed(PixelType::int32, {.trusted_max = 1048500}, {0, 7, -1, -2, 65533, 65535, 1048500, 1048501, 9},
                       8) == Values{0, 7, -1, -1, 65533, 65535, 1048500, -2, -1});
    CHECK(preprocessed(PixelType::uint16, {.trusted_max = 65535}, {3, 65533, 65534, 65535, 65535}, 4) ==
          Values{3, 65533, 65534, -2, -1});
    CHECK(preprocessed(PixelType::uint32, {.trusted_max = 300}, {300, 301, 0xFFFFFFFF, 0xFFFFFFFF, 1}, 2) ==
          Values{300, -2, -1, -2, 1});
    CHECK(preprocessed(PixelType::uint8, {.trusted_max = 255}, {0, 254, 255}) == Values{0, 254, -2});
    CHECK(preprocessed(PixelType::int16, {.trusted_min = -100, .trusted_max = 30000}, {-32768, -3, 5, 32767}) ==
          Values{-1, 0, 5, -2});
    CHECK(preprocessed(PixelType::uint16, {.trusted_min = 1, .trusted_max = 65000, .gain = 2, .pedestal = 40},
                       {0, 30, 40, 60, 65001}) == Values{-1, 0, 0, 10, -2});
  });
}

TEST_CASE("A corrupt or missing frame is masked and reported, and its neighbours are whole") {
  const auto [frames, input] = mixture(
      PixelType::int32, 50, 41, {Encoding::byte_offset, Encoding::bitshuffle_lz4, Encoding::missing, Encoding::raw});
  const auto decoder = make_frame_decoder(Backend::cpu(), input);
  Values expected = test::counts_of(Backend::cpu(), decoder->decode(0, 4));
  frames->stored(1).resize(frames->stored(1).size() / 2);
  std::fill_n(expected.begin() + 2050, 2 * 2050, -1);
  CHECK((test::counts_of(Backend::cpu(), decoder->decode(0, 4)) == expected));
  CHECK(decoder->report().corrupt_frames == std::set{1});
  CHECK(decoder->report().missing_frames == std::set{2});
}

TEST_CASE("Decoding: cpu == gpu, for every type and encoding, read afresh or kept on the device", "[gpu]") {
  const Backend gpu = test::gpu_or_skip(), cpu = Backend::cpu();
  for (const PixelType type :
       {PixelType::uint8, PixelType::int8, PixelType::uint16, PixelType::int16, PixelType::uint32, PixelType::int32}) {
    for (const int width : {1, 64, 301}) {
      CAPTURE(type, width);
      const Encoding fourth = bytes_per_pixel(type) == 4 ? Encoding::byte_offset : Encoding::bitshuffle_lz4;
      const Mixture mixed = mixture(
          type, width, 131, {Encoding::bitshuffle_lz4, Encoding::raw, Encoding::missing, fourth, Encoding::deflate});
      const auto on_cpu = make_frame_decoder(cpu, mixed.input), on_gpu = make_frame_decoder(gpu, mixed.input, 60000);
      for (const auto& [first, count] : {std::pair{0, 4}, {3, 1}, {0, 5}}) {
        REQUIRE(
            (test::counts_of(gpu, on_gpu->decode(first, count)) == test::counts_of(cpu, on_cpu->decode(first, count))));
        CHECK(on_gpu->report().decoded_on_host == (count == 5));
      }
      CHECK(on_gpu->report().corrupt_frames.empty());
    }
  }
}

TEST_CASE("Decoding damaged frames: cpu == gpu", "[gpu]") {
  const Backend gpu = test::gpu_or_skip(), cpu = Backend::cpu();
  std::vector<Encoding> encodings(200, Encoding::bitshuffle_lz4);
  std::fill_n(encodings.begin(), 40, Encoding::byte_offset);
  const auto [frames, input] = mixture(PixelType::int32, 90, 61, encodings);
  Random random(3);
  for (int frame = 0; frame < 200; ++frame) {
    std::vector<std::byte>& stored = frames->stored(frame);
    const std::uint32_t place = random.below(stored.size());
    stored[place] = static_cast<std::byte>(frame % 3 == 0 ? 0x80 : random.bits());
    if (frame % 10 == 0) stored.resize(stored.size() - 1 - frame % 7);
  }
  const auto on_cpu = make_frame_decoder(cpu, input), on_gpu = make_frame_decoder(gpu, input);
  CHECK((test::counts_of(gpu, on_gpu->decode(0, 200)) == test::counts_of(cpu, on_cpu->decode(0, 200))));
  CHECK(on_gpu->report().corrupt_frames == on_cpu->report().corrupt_frames);
  CHECK(on_cpu->report().corrupt_frames.size() > 20);
}

TEST_CASE("Decoding repeats of every period and length, and frames of escapes alone: cpu == gpu", "[gpu]") {
  const Backend gpu = test::gpu_or_skip(), cpu = Backend::cpu();
  const Detector detector = test::plain_experiment(512, 300, 1).detector;
  const auto frames = std::make_shared<test::MemoryFrames>(PixelType::int32);
  Random random(4);
  for (const Encoding encoding : {Encoding::bitshuffle_lz4, Encoding::byte_offset}) {
    Values values(detector.pixel_count());
    for (std::size_t i = 0; i < values.size();) {
      // Eight pixels make a byte of each plane.
      const std::size_t period = 8UL * (1 + random.below(random.below(2) == 0 ? 17 : 150));
      for (const std::size_t first = i, end = std::min(i + period + 8UL * random.below(300), values.size()); i < end;
           ++i)
        values[i] = i < first + period ? random.below(i % 3 == 0 ? 130 : 3) : values[i - period];
    }
    frames->add(encoding, values);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 2 == 0 ? 0 : 0x8080;
    frames->add(encoding, values);
  }
  const DecodeInput input{frames, detector, MaskTable(PixelMask(detector.pixel_count()).words())};
  const auto on_cpu = make_frame_decoder(cpu, input), on_gpu = make_frame_decoder(gpu, input);
  CHECK((test::counts_of(gpu, on_gpu->decode(0, 4)) == test::counts_of(cpu, on_cpu->decode(0, 4))));
  CHECK(on_gpu->report().corrupt_frames.empty());
}
