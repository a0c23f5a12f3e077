#include "tests/conformance/engines.h"

#include <cmath>
#include <memory>

#include "common/math/random.h"
#include "common/pixel_mask.h"
#include "image_analysis/azimuthal/azimuthal_integrator.h"
#include "image_analysis/spots/spot_finder.h"
#include "image_analysis/survey/frame_accumulator.h"
#include "indexing/search/projection_engine.h"
#include "integration/engine/bragg_integrator.h"
#include "integration/engine/pixel_cutter.h"
#include "scaling/engine/scaling_engine.h"
#include "tests/frames/frames.h"

namespace friedel::test {
namespace {

constexpr int spacing = 12;

std::vector<Engine>& registry() {
  static std::vector<Engine> all;
  return all;
}

int frames_in(Size size) { return size == Size::small ? 1 : sample_frame_count; }

// Decoded once, so that a run queues only its own engine's work.
struct Decoded {
  Decoded(const Backend& backend, int geometry)
      : decoder(make_frame_decoder(backend, sample_frames(geometry))), all(decoder->decode(0, sample_frame_count)) {}
  FrameBatch batch(Size size) const { return {all.first, all.stride, 0, frames_in(size)}; }

  std::shared_ptr<FrameDecoder> decoder;
  FrameBatch all;
};

Run decoding(const Backend& backend, int geometry) {
  const DecodeInput& input = sample_frames(geometry);
  const std::size_t room_for_one_frame = input.frames->expected_size(0) * 3 / 2;
  return [backend, decoder = std::shared_ptr(make_frame_decoder(backend, input, room_for_one_frame))](Size size) {
    return digest_of(counts_of(backend, decoder->decode(0, frames_in(size))));
  };
}

Run spot_finding(const Backend& backend, int geometry) {
  return [frames = Decoded(backend, geometry), finder = std::shared_ptr(make_spot_finder(backend))](Size size) {
    finder->detect(frames.batch(size));
    std::string digests;
    for (const std::vector<StrongPixel>& pixels : finder->extract()) {
      std::vector<std::uint32_t> values;
      for (const StrongPixel& pixel : pixels) values.insert(values.end(), {pixel.index, pixel.counts});
      digests += digest_of(values);
    }
    return digests;
  };
}

// One geometry each for the plain pass, for bins that do not fit shared memory, and for split and clipped pixels.
Run azimuthal_integration(const Backend& backend, int geometry) {
  static const std::vector<BinTable> tables = [] {
    std::vector<BinTable> made;
    for (int i = 0; i < geometries; ++i) {
      const DecodeInput& input = sample_frames(i);
      const BinLayout layout{.rings = 50,
                             .sectors = i == 1 ? 125 : 1,
                             .range = {0, 4},
                             .splitting = i == 2 ? Splitting::box : Splitting::none};
      made.emplace_back(plain_experiment(input.width, input.height, 1), PixelMask(input.pixel_count()), layout,
                        PixelCorrections{});
    }
    return made;
  }();
  const AzimuthalPasses passes{.spread = geometry > 0, .clip_sigmas = geometry == 2 ? 4.0 : 0.0};
  return [frames = Decoded(backend, geometry),
          integrator = std::shared_ptr(make_azimuthal_integrator(backend, tables.at(geometry), passes))](Size size) {
    integrator->integrate(frames.batch(size));
    return md5_hex(std::as_bytes(integrator->sums()));
  };
}

Run accumulation(const Backend& backend, int geometry) {
  return [backend, geometry, frames = Decoded(backend, geometry)](Size size) {
    const auto accumulator =
        make_frame_accumulator(backend, frames.all.first.width, frames.all.first.height, frames_in(size));
    for (int i = 0; i < frames_in(size); ++i) accumulator->add(frames.all[i], i);
    const FoldedFrames folded = accumulator->fold();
    return md5_hex(std::as_bytes(std::span(folded.pixels))) + md5_hex(std::as_bytes(std::span(folded.blocks)));
  };
}

Run lattice_search(const Backend& backend, int geometry) {
  using namespace indexing;
  return [geometry, engine = std::shared_ptr(make_projection_engine(backend))](Size size) {
    Random random(geometry);
    const auto on_plane = [&] { return static_cast<float>(random.below(20)) * static_cast<float>(5 + geometry) - 70; };
    std::vector<SearchPoint> points(size == Size::small ? 50 : 200);
    for (SearchPoint& point : points) point = {on_plane(), on_plane(), on_plane()};
    std::vector<SearchDirection> directions;
    for (int i = 0; i < 20 * frames_in(size); ++i) {
      directions.push_back(
          {std::cos(0.02F * static_cast<float>(i)), std::sin(0.02F * static_cast<float>(i)), 0, 8, 150});
    }
    std::string digests;
    for (const std::vector<Period>& band : strongest_periods(*engine, points, directions, 4))
      digests += digest_of(band);
    return digests;
  };
}

Run bragg_integration(const Backend& backend, int geometry) {
  const DecodeInput& input = sample_frames(geometry);
  const AreaTable areas(std::vector<std::uint16_t>(input.pixel_count() + FrameBatch::padding, 200));
  return [&input, frames = Decoded(backend, geometry),
          integrator = std::shared_ptr(
              make_bragg_integrator(backend, areas, {.per_photon = 2, .zero = 1, .noise_variance = 0.5}))](Size size) {
    std::vector<Shoebox> boxes;
    for (int y = spacing; y < (size == Size::small ? 2 * spacing : input.height); y += spacing) {
      for (int x = spacing; x < input.width; x += spacing) {
        boxes.push_back({.x = static_cast<float>(x) + 0.5F,
                         .y = static_cast<float>(y) + 0.5F,
                         .z = 1,
                         .sigma_z = 1,
                         .xx = 0.5F,
                         .yy = 0.5F,
                         .last_frame = 3,
                         .panel = {0, 0, input.width, input.height}});
      }
    }
    std::vector<SplitShape> splits;
    for (std::size_t i = 0; i < boxes.size() && size != Size::small; ++i)
      splits.push_back({0.5F, 0, 0, 0.2F, 0, 0.2F, {{0.5F, boxes[i].x + 0.4F, boxes[i].y, 1.2F}}, 0.5F});
    return md5_hex(std::as_bytes(integrator->integrate(frames.batch(size), boxes, splits)));
  };
}

Run pixel_cutting(const Backend& backend, int geometry) {
  return [&input = sample_frames(geometry), frames = Decoded(backend, geometry),
          cutter = std::shared_ptr(make_pixel_cutter(backend))](Size size) {
    std::vector<Cut> cuts;
    for (int frame = 0; frame < frames_in(size); ++frame) {
      for (int x = 0; x + spacing <= input.width; x += spacing)
        cuts.push_back({{x, frame, x + spacing, input.height}, frame, cuts.empty() ? 0 : cuts.back().end()});
    }
    return digest_of(cutter->cut(frames.batch(size), cuts));
  };
}

Run scaling_passes(const Backend& backend, int geometry) {
  using namespace scaling;
  struct Data {
    std::vector<Sample> samples;
    std::vector<Reflection> reflections;
  };
  const auto data = std::make_shared<Data>();
  Random random(geometry);
  for (std::uint32_t r = 0; r < 50U + 30 * geometry; ++r) {
    data->reflections.push_back({4 * r, 4, 0, 1, false});
    for (int i = 0; i < 4; ++i) {
      const auto intensity = static_cast<float>(random.poisson(100 + r));
      const auto progress = static_cast<float>(random.uniform());
      data->samples.push_back({intensity, 10, 1, 0, progress, progress, 0.1F, {0, 0, 1}});
    }
  }
  return [data, engine = std::shared_ptr(make_scaling_engine(backend, data->samples, data->reflections))](Size size) {
    const int count = 4 * frames_in(size);
    engine->apply_scales(std::vector<SweepLayout>{{.scale = {0, count}}}, std::vector<double>(count, 0.1),
                         std::vector<FrameNoise>(1));
    const HostArray<ReflectionMeans> means = engine->weigh({{1, 1e-4, 0, 0}}, std::vector<ShellPrior>{{100, 0}});
    const std::string fit = digest_of(engine->normal_equations().right_side);
    const std::string variances = digest_of(std::vector{engine->variance_sums(false)});
    return md5_hex(std::as_bytes(std::span(means))) + fit + variances +
           md5_hex(std::as_bytes(std::span<const MergeSums>(engine->merge())));
  };
}

const Conforming joined[] = {
    Conforming({"decoding", decoding}),
    Conforming({"spot finding", spot_finding}),
    Conforming({"azimuthal integration", azimuthal_integration}),
    Conforming({"accumulation of frames", accumulation, false}),
    Conforming({"lattice search", lattice_search}),
    Conforming({"Bragg integration", bragg_integration}),
    Conforming({"cutting pixels", pixel_cutting}),
    Conforming({"scaling", scaling_passes}),
};

}  // namespace

const std::vector<Engine>& engines() { return registry(); }

Conforming::Conforming(Engine engine) { registry().push_back(std::move(engine)); }

const DecodeInput& sample_frames(int geometry) {
  static const std::vector<DecodeInput> inputs = [] {
    std::vector<DecodeInput> made;
    for (int i = 0; i < geometries; ++i) {
      const auto mean = [](int x, int y, int) { return x == 50 ? -1 : x % spacing == 0 && y % spacing == 0 ? 300 : 1; };
      made.push_back(poisson_frames(plain_experiment(80 + 21 * i, 110 - 9 * i, sample_frame_count), mean, i));
    }
    return made;
  }();
  return inputs.at(geometry);
}

}  // namespace friedel::test
