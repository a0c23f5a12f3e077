// Highway compiles this header once for each instruction set.
#if defined(FRIEDEL_CODE_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FRIEDEL_CODE_SUM_INL_H
#undef FRIEDEL_CODE_SUM_INL_H
#else
#define FRIEDEL_CODE_SUM_INL_H
#endif

#include <hwy/highway.h>

#include "image_analysis/frame_batch.h"

HWY_BEFORE_NAMESPACE();
namespace friedel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using CodeTag = hn::CappedTag<std::uint16_t, 32>;

/// Adds up the chosen lanes of fewer than 65,536 codes.
class CodeSum {
 public:
  HWY_INLINE CodeSum() : sum_(hn::Zero(Wide())), pixels_(hn::Zero(CodeTag())), largest_(pixels_) {}

  HWY_INLINE void add(hn::Vec<CodeTag> codes, hn::Mask<CodeTag> chosen) {
    codes = hn::IfThenElseZero(chosen, codes);
    sum_ = hn::Add(sum_, hn::SumsOf2(codes));
    pixels_ = hn::MaskedAddOr(pixels_, chosen, pixels_, hn::Set(CodeTag(), 1));
    largest_ = hn::Max(largest_, codes);
  }
  HWY_INLINE CodeTotals totals() const {
    return {hn::ReduceSum(Wide(), sum_), hn::ReduceSum(CodeTag(), pixels_), hn::ReduceMax(CodeTag(), largest_)};
  }

 private:
  using Wide = hn::Repartition<std::uint32_t, CodeTag>;
  hn::Vec<Wide> sum_;
  hn::Vec<CodeTag> pixels_, largest_;
};

}  // namespace friedel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
