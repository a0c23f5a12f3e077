#include "common/parallel.h"
#include "scaling/engine/scheduled_engine.h"

namespace friedel::scaling {
namespace {

struct TeamOfOne {
  static constexpr int row() { return 0; }
  static constexpr int rows() { return 1; }
  static constexpr int column() { return 0; }
  static constexpr int columns() { return 1; }
  static void synchronise() {}
};

struct CpuSchedule {
  template <class T>
  class Input {
   public:
    Input(const CpuSchedule&, const char*) {}
    void borrow(std::span<const T> values) { data_ = values.data(); }
    const T* data() const { return data_; }

   private:
    const T* data_ = nullptr;
  };

  template <class T>
  struct Buffer : Array<T> {
    Buffer(const CpuSchedule&, const char*) {}
    void upload(std::span<const T> values) { this->assign(values.begin(), values.end()); }
    void resize_and_zero(std::size_t count) {
      this->resize(count);
      parallel_blocks(count, copy_block,
                      [&](std::size_t begin, std::size_t end) { std::fill_n(this->data() + begin, end - begin, T{}); });
    }
    Array<T> fetch() const {
      Array<T> copy(this->size());
      parallel_blocks(copy.size(), copy_block, [&](std::size_t begin, std::size_t end) {
        std::copy_n(this->data() + begin, end - begin, copy.data() + begin);
      });
      return copy;
    }
  };

  template <class Body>
  static void for_each(const char*, std::size_t count, const Body& body) {
    parallel_blocks(count, std::clamp<std::size_t>(count / 256, 4, 4096), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) body(i);
    });
  }

  template <class Body>
  static void for_each_team(const char*, std::size_t count, const Body& body) {
    parallel_for(count, [&](std::size_t i) { body(i, TeamOfOne{}); });
  }

  static constexpr std::size_t copy_block = 1 << 15;
};

}  // namespace

std::unique_ptr<ScalingEngine> make_scaling_engine([[maybe_unused]] const Backend& backend,
                                                   std::span<const Sample> samples,
                                                   std::span<const Reflection> reflections) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_scaling_engine(backend, samples, reflections);
#endif
  return std::make_unique<ScheduledEngine<CpuSchedule>>(CpuSchedule{}, samples, reflections);
}

}  // namespace friedel::scaling
