#include "pipeline/frame_worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/gpu_stand_in.h"
#include "common/log.h"
#include "common/stage.h"

namespace friedel {

int FrameWorker::work(Pass& pass, int first_frame, int end_frame) {
  if (pass.frames == 0) fallback_cause_.clear();
  while (true) {
    const int count = std::min(batch_size_, end_frame - first_frame);
    try {
      attempt(pass, first_frame, count);
    } catch (GpuError& error) {
      recover_from(error, pass.stage);
      pass.task = nullptr;
      fall_back(error);
      continue;
    }
    add_to(report_, decoder_->report());
    pass.frames += count;
    return count;
  }
}

void FrameWorker::load(const DecodeInput& input, std::span<const int> frames, const std::atomic<bool>& goes_on) {
  try {
    for (const int frame : frames) {
      if (resident_bytes_ == 0 || !goes_on || !decoder_for(input).load(frame)) return;
    }
  } catch (GpuError& error) {
    recover_from(error, "loading");
    decoder_.reset();
    log::debug(fmt::format("Worker {} stops loading frames ahead: {}", index_ + 1, error.what()));
  } catch (const FileError& error) {
    log::debug(fmt::format("Worker {} stops loading frames ahead: {}", index_ + 1, error.what()));
  }
}

FrameDecoder& FrameWorker::decoder_for(const DecodeInput& input) {
  if (!backend_) backend_ = resources_.backend(index_);
  if (!decoder_) decoder_ = make_frame_decoder(*backend_, input, resident_bytes_);
  return *decoder_;
}

void FrameWorker::attempt(Pass& pass, int first_frame, int count) {
  double mark = elapsed_seconds();
  const auto lap = [&mark](double& total) {
    total -= std::exchange(mark, elapsed_seconds());
    total += mark;
  };
  if (!pass.task) {
    decoder_for(pass.input).set_preprocessing(pass.input.rules, pass.input.mask);
    pass.task = pass.make_task(*backend_);
    lap(pass.starting);
  }
  const FrameBatch batch = decoder_->decode(first_frame, count);
  lap(pass.reading);
  gpu_may_fail_here();
  pass.task(batch);
  lap(pass.working);
}

void FrameWorker::fall_back(const GpuError& error) {
  decoder_.reset();
  if (error.kind() != GpuError::Kind::out_of_memory || (batch_size_ == 1 && resident_bytes_ == 0)) {
    backend_ = Backend::cpu();
    fallback_cause_ = error.what();
    log::debug(fmt::format("Worker {} goes on with the CPU: {}", index_ + 1, error.what()));
  } else {
    log::info(fmt::format("Worker {} goes on with single frames: {}", index_ + 1, error.what()));
  }
  batch_size_ = 1;
  resident_bytes_ = 0;
}

int ideal_batch_size(const Resources& resources, std::size_t pixels_in_frame) {
  // Enough to fill a GPU and to make launches and waits cheap.
  constexpr std::size_t pixels_in_gpu_batch = 150'000'000, most_frames = 16;
  if (resources.gpu_count() == 0) return 1;
  return static_cast<int>(std::clamp<std::size_t>(pixels_in_gpu_batch / pixels_in_frame, 1, most_frames));
}

void add_to(DecodeReport& total, const DecodeReport& part) {
  total.corrupt_frames.insert(part.corrupt_frames.begin(), part.corrupt_frames.end());
  total.missing_frames.insert(part.missing_frames.begin(), part.missing_frames.end());
  total.decoded_on_host |= part.decoded_on_host;
}

}  // namespace friedel
