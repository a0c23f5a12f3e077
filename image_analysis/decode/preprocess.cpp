#include "image_analysis/decode/preprocess.h"

#include <algorithm>
#include <cstring>

#include "common/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image_analysis/decode/preprocess.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/cache_control.h>

HWY_BEFORE_NAMESPACE();
namespace friedel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Codes = hn::CappedTag<std::uint16_t, 32>;

// Stored values from here up are counts of `large` or more, or beyond the trusted range.
inline std::uint16_t first_unusual(const PixelRules& rules) {
  return static_cast<std::uint16_t>(std::clamp<std::int64_t>(rules.highest + 1, 0, pixel_code::large));
}

// Saturates to 16 bits, and adds values below zero to `masked`.
template <class Stored>
HWY_INLINE hn::Vec<Codes> load_narrow(const std::uint8_t* bytes, hn::Mask<Codes>& masked) {
  const Codes d;
  if constexpr (sizeof(Stored) == 2) {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, Codes>(), bytes));
  } else {
    const hn::Repartition<Stored, Codes> wide;
    const hn::Repartition<std::uint8_t, Codes> raw;
    const auto lower = hn::BitCast(wide, hn::LoadU(raw, bytes));
    const auto upper = hn::BitCast(wide, hn::LoadU(raw, bytes + hn::Lanes(raw)));
    if constexpr (hwy::IsSigned<Stored>()) {
      const auto with_sign = hn::OrderedDemote2To(hn::RebindToSigned<Codes>(), lower, upper);
      masked = hn::Or(masked, hn::RebindMask(d, hn::IsNegative(with_sign)));
    }
    return hn::OrderedDemote2To(d, lower, upper);
  }
}

// Plain counts and masked pixels go through whole vectors; the rare others go through the rules one by one.
template <class Stored>
std::size_t convert(const PixelRules& rules, const std::uint8_t* stored, std::size_t count, std::size_t first,
                    const FrameTarget& target) {
  const Codes d;
  const std::size_t lanes = hn::Lanes(d);
  const auto unusual_from = hn::Set(d, first_unusual(rules));
  std::uint16_t* const codes = target.codes + first;
  const std::uint8_t* const mask = target.mask + first / 8;
  const bool bypasses_cache = target.is_large && hn::IsAligned(d, codes);
  std::size_t done = 0;
  for (; done + lanes <= count; done += lanes) {
    std::uint8_t mask_bits[8] = {};
    std::memcpy(mask_bits, mask + done / 8, lanes / 8);
    auto masked = hn::LoadMaskBits(d, mask_bits);
    const auto values = load_narrow<Stored>(stored + done * sizeof(Stored), masked);
    const auto result = hn::IfThenElse(masked, hn::Set(d, pixel_code::masked), values);
    bypasses_cache ? hn::Stream(result, d, codes + done) : hn::StoreU(result, d, codes + done);
    if (hn::AllFalse(d, hn::AndNot(masked, hn::Ge(values, unusual_from)))) continue;
    for (std::size_t i = done; i < done + lanes; ++i) {
      target.store(rules, first + i, little_endian(stored + i * sizeof(Stored), sizeof(Stored)));
    }
  }
  if (bypasses_cache) hwy::FlushStream();
  return done;
}

std::size_t convert_vectors(const PixelRules& rules, const std::uint8_t* stored, std::size_t count, std::size_t first,
                            const FrameTarget& target) {
  if (!rules.keeps_values || rules.lowest != 0) return 0;
  if (rules.type == PixelType::uint16) return convert<std::uint16_t>(rules, stored, count, first, target);
  if (rules.type == PixelType::uint32) return convert<std::uint32_t>(rules, stored, count, first, target);
  if (rules.type == PixelType::int32) return convert<std::int32_t>(rules, stored, count, first, target);
  return 0;
}

}  // namespace friedel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace friedel {

HWY_EXPORT(convert_vectors);

void preprocess(const PixelRules& rules, std::span<const std::byte> stored, std::size_t first,
                const FrameTarget& target) {
  const int size = bytes_per_pixel(rules.type);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(stored.data());
  const std::size_t count = stored.size() / size;
  for (std::size_t i = HWY_DYNAMIC_DISPATCH(convert_vectors)(rules, bytes, count, first, target); i < count; ++i) {
    target.store(rules, first + i, little_endian(bytes + i * size, size));
  }
}

}  // namespace friedel
#endif
