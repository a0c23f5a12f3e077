#include "common/sorting.h"

#include <hwy/contrib/sort/vqsort.h>

namespace friedel {

void sort_keys(std::span<std::uint64_t> keys) { hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending()); }

void sort_wide_keys(void* keys, std::size_t count) {
  hwy::VQSort(static_cast<hwy::uint128_t*>(keys), count, hwy::SortAscending());
}

}  // namespace friedel
