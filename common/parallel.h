#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace friedel {

/// Caps the threads of everything below, for the whole process. No result depends on it.
void limit_threads(int threads);
int thread_count();

/// Calls `body(i)` for each i below `count`, in any order. If several calls throw, the lowest i's exception wins.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

/// Calls `body(begin, end)` for consecutive blocks of `block` items; the last may be shorter.
void parallel_blocks(std::size_t count, std::size_t block, const std::function<void(std::size_t, std::size_t)>& body);

/// Calls `body(i)` for each of many cheap items, in parallel.
template <class Body>
void for_each_item(std::size_t count, const Body& body) {
  parallel_blocks(count, 2048, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) body(i);
  });
}

void parallel_invoke(const std::vector<std::function<void()>>& tasks);

/// What `body(begin, end)` returns for each block, in the blocks' order. Adding these up in that order gives a
/// sum whose rounding depends on `count` and `block` alone.
template <class Body>
auto map_blocks(std::size_t count, std::size_t block, const Body& body) {
  std::vector<decltype(body(count, count))> results((count + block - 1) / block);
  parallel_blocks(count, block, [&](std::size_t begin, std::size_t end) { results[begin / block] = body(begin, end); });
  return results;
}

/// The parts one after another.
template <class T>
std::vector<T> concatenate(const std::vector<std::vector<T>>& parts) {
  std::size_t total = 0;
  for (const auto& part : parts) total += part.size();
  std::vector<T> joined;
  joined.reserve(total);
  for (const auto& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

}  // namespace friedel
