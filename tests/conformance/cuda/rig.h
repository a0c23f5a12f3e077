#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "common/cuda/fault_seam.h"
#include "common/cuda/stream.h"

/// What the tests do to a GPU.
namespace friedel::test {

/// Holds back all that is queued on a stream after it, until it is opened or its time is up.
class Gate {
 public:
  Gate(const cuda::Stream& stream, std::chrono::milliseconds limit);
  ~Gate() { open(); }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  void open() const { *is_open_ = true; }
  bool is_closed() const { return !*is_open_; }

 private:
  std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>(false);
};

/// Takes all memory that is let go of, at once, and fills it with a pattern: the worst that a pool may do.
class Neighbour {
 public:
  Neighbour();
  /// Frees the memory, when the whole GPU is idle.
  ~Neighbour();
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;

  /// Closes a gate on the stream, once that is idle.
  void hold(const cuda::Stream& stream, std::chrono::milliseconds limit);
  /// A kernel that read the pattern could fault, so while one is held, what the memory already holds is its pattern.
  void note_queued_kernel() { holds_kernel_ = holds_kernel_ || is_holding(); }
  bool is_holding() const { return gate_ && gate_->is_closed(); }
  /// Whether memory came while work was held.
  bool took_early() const { return took_early_; }
  /// Opens the gate, and waits for the work.
  bool pattern_is_whole() const;

  static constexpr std::byte pattern{0xA5};

 private:
  struct Taken {
    cuda::Released released;
    std::vector<std::byte> found;  ///< Empty if it was filled
  };

  void take(cuda::Released released);
  void fill(cuda::Released released) const;
  std::vector<std::byte> read(cuda::Released released) const;

  cuda::Stream stream_{0};
  std::unique_ptr<Gate> gate_;
  bool holds_kernel_ = false, took_early_ = false;
  std::vector<Taken> taken_;
  std::vector<std::function<void()>> frees_;
};

/// The seam's settings, for a scope.
class Injection {
 public:
  explicit Injection(std::function<bool(cuda::Operation)> should_fail, cuda::Omission omission = {});
  ~Injection();
  Injection(const Injection&) = delete;
  Injection& operator=(const Injection&) = delete;
};

/// What the process holds on the first GPU and in pinned memory.
struct Holdings {
  Holdings();
  bool operator==(const Holdings&) const = default;

  std::size_t device_bytes, pinned_bytes, tables;
};

/// Runs a kernel that traps. The process's context is lost for good when this returns.
void lose_context();

}  // namespace friedel::test
