#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "common/host_array.h"
#include "common/parallel.h"

namespace friedel {

/// With vector code, on one thread.
void sort_keys(std::span<std::uint64_t> keys);
/// The same for `count` little-endian integers of 128 bits, aligned to their size.
void sort_wide_keys(void* keys, std::size_t count);

/// Items in layers, which threads can then sort side by side.
template <class T>
struct Layers {
  HostArray<T> items;
  std::vector<std::size_t> starts;  ///< Of each layer, and then their count

  std::size_t count() const { return starts.size() - 1; }
  std::span<T> operator[](std::size_t layer) {
    return std::span(items).subspan(starts[layer], starts[layer + 1] - starts[layer]);
  }
};

/// By one counting pass. Items whose `layer_of` is `layers` or more are dropped, and so are empty layers.
template <class T, class LayerOf>
Layers<T> deal_into_layers(std::span<const T> items, std::size_t layers, const LayerOf& layer_of) {
  const std::size_t block = items.size() / 48 + 4096;
  auto places = map_blocks(items.size(), block, [&](std::size_t begin, std::size_t end) {
    std::vector<std::size_t> counts(layers);
    for (const T& item : items.subspan(begin, end - begin)) {
      if (const std::size_t layer = layer_of(item); layer < layers) ++counts[layer];
    }
    return counts;
  });
  Layers<T> dealt{.starts = {0}};
  for (std::size_t layer = 0; layer < layers; ++layer) {
    std::size_t next = dealt.starts.back();
    for (std::vector<std::size_t>& of_block : places) next += std::exchange(of_block[layer], next);
    if (next > dealt.starts.back()) dealt.starts.push_back(next);
  }
  dealt.items.resize(dealt.starts.back());
  parallel_blocks(items.size(), block, [&](std::size_t begin, std::size_t end) {
    std::vector<std::size_t>& next = places[begin / block];
    for (const T& item : items.subspan(begin, end - begin)) {
      if (const std::size_t layer = layer_of(item); layer < layers) dealt.items[next[layer]++] = item;
    }
  });
  return dealt;
}

}  // namespace friedel
