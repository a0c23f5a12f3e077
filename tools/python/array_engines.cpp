#include "tools/python/array_engines.h"

#include <fmt/format.h>

#include <algorithm>

#include "image_analysis/spots/spot_run.h"

#if FRIEDEL_HAS_CUDA
#include "common/cuda/device.h"
#include "common/cuda/stream.h"
#endif

namespace friedel {
namespace {

constexpr std::size_t pixels_in_gpu_batch = 36'000'000, most_frames_in_batch = 16;

/// The caller may free its frames as soon as an exception reaches it.
struct WaitOnExit {
  const Backend& backend;

  ~WaitOnExit() {
#if FRIEDEL_HAS_CUDA
    if (backend.is_gpu()) backend.stream()->drain();
#endif
  }
};

int count_gpus() {
  const GpuSurvey survey = find_gpus();
  if (survey.count > 0) return survey.count;
  GpuError error(GpuError::Kind::failed, survey.why_none);
  error.blame("start-up");
  throw GpuError(error);
}

}  // namespace

int device_of_card(int card) {
  [[maybe_unused]] const int devices = count_gpus();
#if FRIEDEL_HAS_CUDA
  for (int device = 0; device < devices; ++device) {
    if (cuda::card_of(device) == card) return device;
  }
#endif
  throw UsageError(fmt::format("there is no GPU {}, or it is too old. Choose another.", card));
}

ArrayEngines::ArrayEngines(Experiment experiment, const PixelMask& mask, DeviceChoice device)
    : experiment_(std::move(experiment)), mask_(mask.words()), choice_(device) {
  if (device == DeviceChoice::gpu) count_gpus();
}

int ArrayEngines::device_behind(int card) const {
  if (choice_ == DeviceChoice::cpu) {
    throw UsageError("the frames are on a GPU, and the device is 'cpu'. Copy them to the host, or choose 'auto'.");
  }
  return device_of_card(card);
}

ArrayEngines::Lane& ArrayEngines::lane_on(int device) {
  if (!lanes_.contains(device)) {
    const Backend backend = device == the_cpu ? Backend::cpu() : Backend::gpu(device);
    lanes_[device] = {backend, make_array_loader(backend, experiment_.detector, mask_)};
  }
  return lanes_[device];
}

std::uintptr_t ArrayEngines::stream_on(int card) {
  [[maybe_unused]] const int device = device_behind(card);
#if FRIEDEL_HAS_CUDA
  const std::lock_guard lock(mutex_);
  return reinterpret_cast<std::uintptr_t>(lane_on(device).backend.stream()->handle());
#else
  return 0;
#endif
}

void ArrayEngines::run(const std::string& stage, const CallerFrames& frames, const Progress& progress,
                       const std::function<void(Lane&, const FrameBatch&)>& task) {
  const PixelArray& pixels = frames.pixels;
  const int device = pixels.on_gpu ? device_behind(frames.card) : choice_ == DeviceChoice::gpu ? 0 : the_cpu;
  const std::size_t gpu_batch =
      std::clamp<std::size_t>(pixels_in_gpu_batch / experiment_.detector.pixel_count(), 1, most_frames_in_batch);
  const int batch_size = device == the_cpu ? 1 : static_cast<int>(gpu_batch);
  const std::lock_guard lock(mutex_);
  try {
    Lane& lane = lane_on(device);
    const WaitOnExit wait{lane.backend};
    for (int first = 0; first < pixels.count; first += batch_size) {
      if (progress) progress(stage, first, pixels.count);
      task(lane, lane.loader->load(pixels, first, std::min(batch_size, pixels.count - first)));
    }
  } catch (GpuError& error) {
    recover_from(error, stage);
    throw;
  }
}

std::vector<Spot> ArrayEngines::find_spots(const CallerFrames& frames, int first_frame, const Progress& progress) {
  const bool connect = experiment_.scan.step > 0;
  SpotRun all;
  run("spots", frames, progress, [&](Lane& lane, const FrameBatch& batch) {
    if (!lane.finder) lane.finder = make_spot_finder(lane.backend);
    lane.finder->detect(batch);
    int frame = first_frame + batch.first_frame;
    for (const auto& pixels : lane.finder->extract()) all.append({frame++, pixels, batch.first.width}, connect);
  });
  std::vector<Spot> spots;
  for (const FoundSpot& found : std::move(all).finish()) spots.push_back(found.spot);
  return spots;
}

void ArrayEngines::integrate(const CallerFrames& frames, const BinTable& table, AzimuthalPasses passes,
                             const SumsHandler& handle, const Progress& progress) {
  const std::size_t bins = table.layout.bin_count();
  run("integration", frames, progress, [&](Lane& lane, const FrameBatch& batch) {
    if (!lane.integrator) lane.integrator = make_azimuthal_integrator(lane.backend, table, passes);
    lane.integrator->integrate(batch);
    const std::span<const BinSums> sums = lane.integrator->sums();
    for (int i = 0; i < batch.count; ++i) handle(batch.first_frame + i, sums.subspan(i * bins, bins));
  });
}

}  // namespace friedel
