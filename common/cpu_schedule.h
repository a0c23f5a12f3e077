#pragma once

#include <algorithm>
#include <span>

#include "common/backend.h"
#include "common/host_array.h"
#include "common/parallel.h"

namespace friedel {

/// What an engine that is written once needs of a back end: buffers, and loops over items or over teams of threads.
/// cuda::Schedule is its twin.
class CpuSchedule {
 public:
  explicit CpuSchedule(const Backend& /*backend*/) {}

  template <class T>
  class Input {
   public:
    Input(const CpuSchedule& /*schedule*/, const char* /*purpose*/) {}
    void borrow(std::span<const T> values) { data_ = values.data(); }
    const T* data() const { return data_; }

   private:
    const T* data_ = nullptr;
  };

  template <class T>
  struct Buffer : HostArray<T> {
    Buffer(const CpuSchedule& /*schedule*/, const char* /*purpose*/) {}

    void upload(std::span<const T> values) { this->assign(values.begin(), values.end()); }
    void resize_and_zero(std::size_t count) {
      this->resize(count);
      parallel_blocks(count, copy_block,
                      [&](std::size_t begin, std::size_t end) { std::fill_n(this->data() + begin, end - begin, T{}); });
    }
    std::vector<T> download() const { return {this->begin(), this->end()}; }
    /// The same for large ones.
    HostArray<T> fetch() const {
      HostArray<T> copy(this->size());
      parallel_blocks(copy.size(), copy_block, [&](std::size_t begin, std::size_t end) {
        std::copy_n(this->data() + begin, end - begin, copy.data() + begin);
      });
      return copy;
    }
  };

  template <class Body>
  static void for_each(const char* /*name*/, std::size_t count, const Body& body) {
    parallel_blocks(count, std::clamp<std::size_t>(count / 256, 4, 4096), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) body(i);
    });
  }

  template <class Body>
  static void for_each_team(const char* /*name*/, std::size_t count, const Body& body) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return parallel_for(count, [&](std::size_t i) { run_with_avx2(body, i); });
#endif
    parallel_for(count, [&](std::size_t i) { body(i, TeamOfOne{}); });
  }

 private:
  struct TeamOfOne {
    static constexpr int row() { return 0; }
    static constexpr int rows() { return 1; }
    static constexpr int column() { return 0; }
    static constexpr int columns() { return 1; }
    static void synchronise() {}
  };

#ifdef __x86_64__
  /// Wider vectors, and no fused multiplication: the bytes stay the same.
  template <class Body>
  [[gnu::target("avx2"), gnu::flatten]] static void run_with_avx2(const Body& body, std::size_t i) {
    body(i, TeamOfOne{});
  }
#endif

  static constexpr std::size_t copy_block = 1 << 15;
};

}  // namespace friedel
