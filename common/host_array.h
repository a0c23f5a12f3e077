#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "common/parallel.h"

namespace friedel {

/// Whole pages of zeros, and huge ones for a megabyte or more.
std::span<std::byte> map_pages(std::size_t bytes);
void unmap_pages(std::span<std::byte> memory) noexcept;

/// To a ScratchSpace.
enum class Spilling { allowed, never };

void* allocate_zeros(std::size_t bytes, Spilling spilling);
void free_zeros(void* memory, std::size_t bytes, Spilling spilling) noexcept;

template <class T, class Rule = std::integral_constant<Spilling, Spilling::allowed>>
struct ZeroAllocator {
  static_assert(std::is_trivially_copyable_v<T>);
  using value_type = T;

  ZeroAllocator() = default;
  template <class U>
  explicit ZeroAllocator(const ZeroAllocator<U, Rule>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_zeros(count * sizeof(T), Rule::value)); }
  void deallocate(T* memory, std::size_t count) { free_zeros(memory, count * sizeof(T), Rule::value); }
  void construct(T* /*place*/) {}
  bool operator==(const ZeroAllocator&) const = default;
};

/// A vector that is not touched when it is made: the threads that fill it pay for its pages side by side, and what is
/// never written costs nothing. It starts as zeros, but what grows back after shrinking is undefined.
template <class T>
using HostArray = std::vector<T, ZeroAllocator<T>>;

/// The same for frames that are being worked on, which have a budget of their own.
template <class T>
using FrameArray = std::vector<T, ZeroAllocator<T, std::integral_constant<Spilling, Spilling::never>>>;

/// The parts one after another, copied by all threads.
template <class T>
HostArray<T> join_arrays(const std::vector<std::span<const T>>& parts) {
  std::vector<std::size_t> starts{0};
  for (const std::span<const T> part : parts) starts.push_back(starts.back() + part.size());
  HostArray<T> joined(starts.back());
  parallel_for(parts.size(), [&](std::size_t i) {
    parallel_blocks(parts[i].size(), (std::size_t{2} << 20) / sizeof(T), [&](std::size_t begin, std::size_t end) {
      std::copy_n(parts[i].data() + begin, end - begin, joined.data() + starts[i] + begin);
    });
  });
  return joined;
}

template <class Part>
HostArray<typename Part::value_type> join_arrays(const std::vector<Part>& parts)
  requires(!std::ranges::view<Part>)
{
  return join_arrays<typename Part::value_type>({parts.begin(), parts.end()});
}

void use_small_pages(std::span<std::byte> memory);

/// For one of which only scattered elements will be written.
template <class T>
FrameArray<T> sparse_frame_array(std::size_t size) {
  FrameArray<T> array(size);
  use_small_pages(std::as_writable_bytes(std::span(array)));
  return array;
}

}  // namespace friedel
