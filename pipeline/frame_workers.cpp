#include "pipeline/frame_workers.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <utility>

#include "common/gpu_stand_in.h"
#include "common/log.h"
#include "common/parallel.h"
#include "common/stage.h"

namespace friedel {
namespace {

// Enough to fill a GPU and to make launches and waits cheap.
constexpr std::size_t pixels_in_gpu_batch = 72'000'000;
constexpr int most_frames_in_batch = 16;

// Decoded, compressed, and the claims of integration.
std::size_t working_bytes_per_frame(const DecodeInput& input) {
  return input.pixel_count() * (input.rules.has_large_counts ? 15 : 7) / 2 + (std::size_t{4} << 20);
}

std::size_t stored_bytes(const DecodeInput& input, int first_frame, int end_frame) {
  std::size_t bytes = 0;
  // A frame is kept with the offsets of its blocks.
  for (int frame = first_frame; frame < end_frame; ++frame) {
    bytes += input.frames->expected_size(frame) + input.pixel_count() / 500 + 64;
  }
  return bytes;
}

void add_to(DecodeReport& total, const DecodeReport& part) {
  total.corrupt_frames.insert(part.corrupt_frames.begin(), part.corrupt_frames.end());
  total.missing_frames.insert(part.missing_frames.begin(), part.missing_frames.end());
  total.decoded_on_host |= part.decoded_on_host;
}

// A GPU's workers mostly wait, so they have threads of their own, and leave TBB's free for the host's work.
void on_threads(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<std::future<void>> threads;
  for (std::size_t i = 0; i < count; ++i) threads.push_back(std::async(std::launch::async, body, i));
  for (std::future<void>& thread : threads) thread.wait();
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

FrameWorkers::FrameWorkers(const Resources& resources, DecodeInput input, int frame_count, bool keep_frames)
    : resources_(resources), input_(std::move(input)), frame_count_(frame_count) {
  const bool on_gpu = resources.gpu_count() > 0;
  const std::size_t per_frame = working_bytes_per_frame(input_);
  // The survey and indexing need some too: as much as a few frames.
  const std::size_t each_budget = resources.memory_budget();
  const std::size_t budget =
      (each_budget - std::min(each_budget, each_budget / 8 + 5 * per_frame)) * std::max(resources.gpu_count(), 1);
  const int affordable = static_cast<int>(std::clamp<std::size_t>(budget / per_frame, 1, 1 << 20));
  const int ideal_batch = on_gpu ? static_cast<int>(std::clamp<std::size_t>(pixels_in_gpu_batch / input_.pixel_count(),
                                                                            1, most_frames_in_batch))
                                 : 1;
  const int count = std::min({resources.workers(), affordable, (frame_count + ideal_batch - 1) / ideal_batch});
  const int batch_size = std::min(ideal_batch, affordable / count);
  const std::size_t spare = budget - std::min(budget, per_frame * batch_size * count);
  workers_.resize(count);
  for (int i = 0; i < count; ++i) {
    Worker& worker = workers_[i];
    worker.first_frame = static_cast<int>(std::int64_t{frame_count} * i / count);
    worker.end_frame = static_cast<int>(std::int64_t{frame_count} * (i + 1) / count);
    worker.batch_size = batch_size;
    if (on_gpu && keep_frames) {
      worker.resident_bytes = std::min(spare / count, stored_bytes(input_, worker.first_frame, worker.end_frame));
    }
  }
}

void FrameWorkers::run(const std::string& stage, const TaskMaker& make_task, const Progress& progress,
                       Warnings& warnings) {
  std::mutex mutex;
  int done = 0;
  std::atomic<bool> failed = false;
  const auto after_batch = [&](int frames) {
    const std::lock_guard lock(mutex);
    if (progress) progress(stage, done += frames, frame_count_);
    return !failed;
  };
  (resources_.gpu_count() > 0 ? on_threads : parallel_for)(workers_.size(), [&](std::size_t i) {
    try {
      work(static_cast<int>(i), stage, make_task, after_batch);
    } catch (...) {
      failed = true;
      throw;
    }
  });
  const auto fell_back = [](const Worker& worker) { return !worker.fallback_cause.empty(); };
  if (const auto first = std::ranges::find_if(workers_, fell_back); first != workers_.end()) {
    warnings.push_back({"cpu_fallback",
                        fmt::format("{} of {} workers went on with the CPU in {}: {}",
                                    std::ranges::count_if(workers_, fell_back), size(), stage, first->fallback_cause)});
  }
}

void FrameWorkers::work(int index, const std::string& stage, const TaskMaker& make_task,
                        const std::function<bool(int)>& after_batch) {
  Worker& worker = workers_[index];
  worker.fallback_cause.clear();
  Task task;
  double starting = 0, reading = 0, working = 0, mark = elapsed_seconds();
  const auto lap = [&mark](double& total) {
    total -= std::exchange(mark, elapsed_seconds());
    total += mark;
  };
  for (int frame = worker.first_frame; frame < worker.end_frame;) {
    const int count = std::min(worker.batch_size, worker.end_frame - frame);
    try {
      if (!task) {
        if (!worker.backend) worker.backend = resources_.backend(index);
        if (!worker.decoder) worker.decoder = make_frame_decoder(*worker.backend, input_, worker.resident_bytes);
        worker.decoder->set_mask(input_.mask);
        task = make_task(index, *worker.backend);
        lap(starting);
      }
      const FrameBatch batch = worker.decoder->decode(frame, count);
      lap(reading);
      gpu_may_fail_here();
      task(batch);
      lap(working);
    } catch (GpuError& error) {
      recover_from(error, stage);
      task = nullptr;
      worker.decoder.reset();
      if (error.kind() != GpuError::Kind::out_of_memory || (worker.batch_size == 1 && worker.resident_bytes == 0)) {
        worker.backend = Backend::cpu();
        worker.fallback_cause = error.what();
        log::debug(fmt::format("Worker {} goes on with the CPU: {}", index + 1, error.what()));
      } else {
        log::info(fmt::format("Worker {} goes on with single frames: {}", index + 1, error.what()));
      }
      worker.batch_size = 1;
      worker.resident_bytes = 0;
      continue;
    }
    add_to(worker.report, worker.decoder->report());
    frame += count;
    if (!after_batch(count)) return;
  }
  if (index == size() - 1) {
    log::debug(fmt::format("Worker {} in {}: {:.3f} s to start, {:.3f} s to get frames, {:.3f} s to work on them",
                           index + 1, stage, starting, reading, working));
  }
}

DecodeReport FrameWorkers::report() const {
  DecodeReport total;
  for (const Worker& worker : workers_) add_to(total, worker.report);
  return total;
}

}  // namespace friedel
