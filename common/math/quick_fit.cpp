#include "common/math/quick_fit.h"

#include "common/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/math/quick_fit.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace friedel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// A strip of columns at a time, so that its sums stay in registers.
template <int First>
HWY_INLINE void add_strips(std::span<const FitRow> requests, FitRow* sums) {
  constexpr int rows = FitRow::residual + 1;
  constexpr hn::CappedTag<double, 8> d;
  hn::Vec<decltype(d)> strip[rows];
  HWY_UNROLL(12)
  for (int row = First; row < rows; ++row) strip[row] = hn::Load(d, sums[row].values + First);
  for (const FitRow& request : requests) {
    const auto weighted = hn::Load(d, request.values + First) * hn::Set(d, request.values[FitRow::weight]);
    HWY_UNROLL(12)
    for (int row = First; row < rows; ++row) strip[row] = strip[row] + weighted * hn::Set(d, request.values[row]);
  }
  HWY_UNROLL(12)
  for (int row = First; row < rows; ++row) hn::Store(strip[row], d, sums[row].values + First);
  if constexpr (constexpr int next = First + hn::MaxLanes(d); next < rows) add_strips<next>(requests, sums);
}

void add_product_vectors(std::span<const FitRow> requests, FitRow* sums) { add_strips<0>(requests, sums); }

}  // namespace friedel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace friedel {

HWY_EXPORT(add_product_vectors);

void add_outer_products(std::span<const FitRow> requests, std::span<FitRow, FitRow::residual + 1> sums) {
  HWY_DYNAMIC_DISPATCH(add_product_vectors)(requests, sums.data());
}

}  // namespace friedel
#endif
