#include "image_analysis/survey/survey_sums.h"

#include "common/simd.h"
#include "image_analysis/survey/survey_block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image_analysis/survey/survey_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image_analysis/code_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace friedel::HWY_NAMESPACE {

void add_group_vectors(std::span<std::uint16_t> sums, const std::uint16_t* codes) {
  const CodeTag d;
  for (std::size_t i = 0; i < sums.size(); i += hn::Lanes(d)) {
    const auto sum = hn::LoadU(d, &sums[i]), code = hn::LoadU(d, codes + i);
    const auto added = hn::Min(hn::SaturatedAdd(sum, code), hn::Set(d, pixel_code::overloaded));
    hn::StoreU(hn::Max(added, hn::Max(sum, code)), d, &sums[i]);  // Only the masked code is larger
  }
}

// Vectors do the pixels whose groups are alike and far from saturation.
void fold_vectors(const std::uint16_t* sums, std::size_t stride, int groups, std::span<SurveyPixel> pixels) {
  const CodeTag d;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t i = 0;
  for (; i + lanes <= pixels.size(); i += lanes) {
    auto least = hn::Set(d, pixel_code::masked), second = least, most = hn::Zero(d), total = most;
    for (int group = 0; group < groups; ++group) {
      const auto sum = hn::LoadU(d, sums + group * stride + i);
      second = hn::Min(second, hn::Max(least, sum));
      least = hn::Min(least, sum);
      most = hn::Max(most, sum);
      total = hn::Add(total, sum);
    }
    hn::StoreInterleaved2(total, hn::IfThenZeroElse(hn::Gt(most, hn::ShiftLeft<2>(least)), least), d, &pixels[i].total);
    const auto limit = hn::Add(hn::Min(groups > 2 ? second : least, hn::Set(d, 8000)), hn::Set(d, 6));
    for (std::uint64_t others = hn::BitsFromMask(d, hn::Gt(most, limit)); others != 0; others &= others - 1) {
      const std::size_t pixel = i + hwy::Num0BitsBelowLS1Bit_Nonzero64(others);
      pixels[pixel] = fold_groups(sums + pixel, stride, groups);
    }
  }
  for (; i < pixels.size(); ++i) pixels[i] = fold_groups(sums + i, stride, groups);
}

void sum_block_vectors(const FrameView& frame, int row, std::uint16_t* sums) {
  static_assert(survey_block_size == 4);
  const CodeTag d;
  const hn::Repartition<std::uint64_t, CodeTag> of_blocks;
  const hn::Rebind<std::uint16_t, decltype(of_blocks)> narrow;
  const int columns = frame.width / survey_block_size, step = static_cast<int>(hn::Lanes(of_blocks));
  int column = 0;
  for (; column + step <= columns; column += step) {
    auto total = hn::Zero(d);
    for (int y = 0; y < survey_block_size; ++y) {
      const auto codes =
          hn::LoadU(d, frame.codes + frame.index(column * survey_block_size, row * survey_block_size + y));
      total = hn::SaturatedAdd(total, hn::IfThenZeroElse(hn::Eq(codes, hn::Set(d, pixel_code::masked)), codes));
    }
    total = hn::SaturatedAdd(total, hn::Reverse2(d, total));
    total = hn::SaturatedAdd(total, hn::Reverse4(d, total));
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(of_blocks, total)), narrow, sums + column);
  }
  for (; column < columns; ++column) sums[column] = sum_block(frame, column, row);
}

}  // namespace friedel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace friedel {

HWY_EXPORT(add_group_vectors);
HWY_EXPORT(sum_block_vectors);
HWY_EXPORT(fold_vectors);

void fold_pixels(const std::uint16_t* sums, std::size_t stride, int groups, std::span<SurveyPixel> pixels) {
  HWY_DYNAMIC_DISPATCH(fold_vectors)(sums, stride, groups, pixels);
}

void add_to_groups(std::span<std::uint16_t> sums, const std::uint16_t* codes) {
  HWY_DYNAMIC_DISPATCH(add_group_vectors)(sums, codes);
}

void sum_block_row(const FrameView& frame, int row, std::uint16_t* sums) {
  HWY_DYNAMIC_DISPATCH(sum_block_vectors)(frame, row, sums);
}

}  // namespace friedel
#endif
