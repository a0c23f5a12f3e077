#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace friedel {

/// Whether all of an array will be written, or only scattered elements.
enum class Pages { dense, sparse };

std::shared_ptr<void> map_zero_pages(std::size_t bytes, Pages pages);

/// Zeroed memory of megabytes and more. Unlike a vector's, it is not touched when made: the threads that fill it
/// pay for its pages side by side, and what is never written costs nothing.
template <class T>
class LargeArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  LargeArray() = default;
  explicit LargeArray(std::size_t size, Pages pages = Pages::dense)
      : memory_(map_zero_pages(size * sizeof(T), pages)), size_(size) {}
  LargeArray(LargeArray&&) noexcept = default;
  LargeArray& operator=(LargeArray&&) noexcept = default;

  std::size_t size() const { return size_; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }
  std::span<T> span() { return {data(), size_}; }
  std::span<const T> span() const { return {data(), size_}; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace friedel
