#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "common/progress.h"
#include "pipeline/frame_worker.h"

namespace friedel {

/// The workers of one sweep. Each has a stream, a decoder and a run of consecutive frames. Where frames stay on a GPU,
/// the workers take turns instead, each with the same frames in every pass, and go on loading them between passes.
class FrameWorkers {
 public:
  using Task = FrameWorker::Task;
  /// Makes a worker's task, with its engines: at the start of a pass, and again after a GPU failure.
  using TaskMaker = std::function<Task(int worker, const Backend&)>;

  /// With `frames_stay`, which needs a GPU, compressed frames stay there as far as the memory allows.
  /// They are shared out so that all workers have as many of those that the first pass wants.
  FrameWorkers(const Resources& resources, DecodeInput input, int frame_count, bool frames_stay, int first_frame = 0,
               const std::vector<bool>& first_wanted = {});
  ~FrameWorkers() { is_loading_ = false; }

  int size() const { return static_cast<int>(workers_.size()); }
  void set_preprocessing(const PixelRules& rules, const MaskTable& mask) {
    input_.rules = rules;
    input_.mask = mask;
  }
  /// A worker whose GPU runs out of memory goes on with single frames. If that or anything else fails and the GPU
  /// is not lost, it goes on with the CPU, and adds a warning. `wanted` chooses frames, or is empty for all.
  void run(const std::string& stage, const TaskMaker& make_task, const Progress& progress, Warnings& warnings,
           const std::vector<bool>& wanted = {});
  /// Until the next pass, if frames stay. A pass that leaves some out is followed by this anyway.
  void start_loading();
  /// Of all passes so far.
  DecodeReport report() const;

 private:
  void assign_turns(int workers, const std::vector<bool>& wanted);
  /// Each worker's frames, in ascending order.
  std::vector<std::vector<int>> share_out(int workers, const std::vector<bool>& wanted = {}) const;
  /// `after_batch` takes the number of frames done, and says whether to go on.
  void work(int index, std::span<const int> frames, FrameWorker::Pass pass,
            const std::function<bool(int)>& after_batch);

  const Resources& resources_;
  DecodeInput input_;
  int first_frame_, frame_count_;
  std::vector<int> owners_;  // Of each frame, if they stay
  std::vector<FrameWorker> workers_;
  std::atomic<bool> is_loading_ = false;
  std::future<void> loading_;  // Last, so that it ends before the workers do
};

}  // namespace friedel
