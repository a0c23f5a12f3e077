#include "pipeline/frame_workers.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <utility>

#include "common/log.h"
#include "common/parallel.h"
#include "common/stage.h"

namespace friedel {
namespace {

// Decoded, compressed, and the claims of integration.
std::size_t working_bytes_per_frame(const DecodeInput& input) {
  return input.pixel_count() * (input.rules.has_large_counts ? 15 : 7) / 2 + (std::size_t{4} << 20);
}

std::size_t stored_bytes(const DecodeInput& input, std::span<const int> frames) {
  std::size_t bytes = 0;
  // A frame is kept with the offsets of its blocks.
  for (const int frame : frames) {
    bytes += input.frames->expected_size(frame) + input.pixel_count() / 500 + 64;
  }
  return bytes + bytes / 32;  // For the ends of the decoder's slabs
}

// A GPU's workers mostly wait, so they have threads of their own, and leave TBB's free for the host's work.
void on_threads(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<std::future<void>> threads;
  for (std::size_t i = 0; i < count; ++i) threads.push_back(std::async(std::launch::async, body, i));
  for (std::future<void>& thread : threads) thread.wait();
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

FrameWorkers::FrameWorkers(const Resources& resources, DecodeInput input, int frame_count, bool frames_stay,
                           int first_frame, const std::vector<bool>& first_wanted)
    : resources_(resources), input_(std::move(input)), first_frame_(first_frame), frame_count_(frame_count) {
  if (frame_count == 0) return;
  const std::size_t per_frame = working_bytes_per_frame(input_);
  // The survey and indexing need some too: as much as a few frames.
  const std::size_t each_budget = resources.memory_budget();
  const std::size_t budget =
      (each_budget - std::min(each_budget, each_budget / 8 + 5 * per_frame)) * std::max(resources.gpu_count(), 1);
  const int affordable = static_cast<int>(std::clamp<std::size_t>(budget / per_frame, 1, 1 << 20));
  const int ideal_batch = ideal_batch_size(resources, input_.pixel_count());
  const int count = std::min({resources.workers(), affordable, (frame_count + ideal_batch - 1) / ideal_batch});
  const int batch_size = std::min(ideal_batch, affordable / count);
  const std::size_t spare = budget - std::min(budget, per_frame * batch_size * count);
  if (frames_stay) assign_turns(count, first_wanted);
  const std::vector<std::vector<int>> shares = share_out(count);
  for (int i = 0; i < count; ++i)
    workers_.emplace_back(resources, i, batch_size,
                          frames_stay ? std::min(spare / count, stored_bytes(input_, shares[i])) : 0);
}

void FrameWorkers::assign_turns(int workers, const std::vector<bool>& wanted) {
  constexpr int longest_turn = 16;  // Frames: whole batches, and few enough for all workers to be within some degrees
  const int turn = std::min(longest_turn, (frame_count_ - 1) / std::max(workers, 1) + 1);
  owners_.assign(frame_count_, 0);
  // Each round of turns gives every worker one. The turns with most wanted frames go to those that have had fewest.
  std::vector<std::pair<int, int>> loads, turns;  // Wanted frames, and the worker or the first frame
  for (int worker = 0; worker < workers; ++worker) loads.emplace_back(0, worker);
  for (int first = 0; first < frame_count_;) {
    turns.clear();
    for (; std::ssize(turns) < workers && first < frame_count_; first += turn) {
      int count = 0;
      for (int i = first; i < std::min(first + turn, frame_count_); ++i)
        count += wanted.empty() || wanted[first_frame_ + i] ? 1 : 0;
      turns.emplace_back(-count, first);
    }
    std::ranges::sort(loads);
    std::ranges::sort(turns);
    for (std::size_t i = 0; i < turns.size(); ++i) {
      loads[i].first -= turns[i].first;
      std::fill_n(owners_.begin() + turns[i].second, std::min(turn, frame_count_ - turns[i].second), loads[i].second);
    }
  }
}

std::vector<std::vector<int>> FrameWorkers::share_out(int workers, const std::vector<bool>& wanted) const {
  std::vector<int> chosen;
  for (int frame = first_frame_; frame < first_frame_ + frame_count_; ++frame) {
    if (wanted.empty() || wanted[frame]) chosen.push_back(frame);
  }
  std::vector<std::vector<int>> shares(workers);
  for (std::size_t i = 0; i < chosen.size(); ++i)
    shares[owners_.empty() ? i * workers / chosen.size() : owners_[chosen[i] - first_frame_]].push_back(chosen[i]);
  return shares;
}

void FrameWorkers::start_loading() {
  if (owners_.empty() || loading_.valid()) return;
  is_loading_ = true;
  loading_ = std::async(std::launch::async, [this, input = input_] {
    const TraceRange range("loading");
    const std::vector<std::vector<int>> shares = share_out(size());
    on_threads(workers_.size(), [&](std::size_t i) {
      // The stages that run meanwhile are what the job waits for. On Linux this concerns the thread alone.
      constexpr int niceness = 10;
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
      workers_[i].load(input, shares[i], is_loading_);
    });
  });
}

void FrameWorkers::run(const std::string& stage, const TaskMaker& make_task, const Progress& progress,
                       Warnings& warnings, const std::vector<bool>& wanted) {
  is_loading_ = false;
  if (loading_.valid()) loading_.get();
  const std::vector<std::vector<int>> shares = share_out(size(), wanted);
  const int total = wanted.empty() ? frame_count_ : static_cast<int>(std::ranges::count(wanted, true));
  std::mutex mutex;
  int done = 0;
  std::atomic<bool> failed = false;
  const auto after_batch = [&](int frames) {
    const std::lock_guard lock(mutex);
    if (progress) progress(stage, done += frames, total);
    return !failed;
  };
  (resources_.gpu_count() > 0 ? on_threads : parallel_for)(workers_.size(), [&](std::size_t i) {
    try {
      const int index = static_cast<int>(i);
      work(index, shares[i], {stage, input_, std::bind_front(make_task, index)}, after_batch);
    } catch (...) {
      failed = true;
      throw;
    }
  });
  const auto fell_back = [](const FrameWorker& worker) { return !worker.fallback_cause().empty(); };
  if (const auto first = std::ranges::find_if(workers_, fell_back); first != workers_.end()) {
    warnings.push_back({Finding::cpu_fallback, fmt::format("{} of {} workers went on with the CPU in {}: {}",
                                                           std::ranges::count_if(workers_, fell_back), size(), stage,
                                                           first->fallback_cause())});
  }
  if (total < frame_count_) start_loading();
}

void FrameWorkers::work(int index, std::span<const int> frames, FrameWorker::Pass pass,
                        const std::function<bool(int)>& after_batch) {
  for (std::size_t next = 0, end = 0; next < frames.size();) {
    while (end == next || (end < frames.size() && frames[end] == frames[end - 1] + 1)) ++end;
    const int count = workers_[index].work(pass, frames[next], frames[end - 1] + 1);
    next += count;
    if (!after_batch(count)) return;
  }
  if (index == size() - 1) {
    log::debug(fmt::format("Worker {} in {}: {:.3f} s to start, {:.3f} s to get frames, {:.3f} s to work on them",
                           index + 1, pass.stage, pass.starting, pass.reading, pass.working));
  }
}

DecodeReport FrameWorkers::report() const {
  DecodeReport total;
  for (const FrameWorker& worker : workers_) add_to(total, worker.report());
  return total;
}

}  // namespace friedel
