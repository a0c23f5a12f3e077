#include "reader/model/layouts.h"

namespace friedel {

std::optional<ModuleLayout> layout_of_image(int width, int height) {
  constexpr ModuleLayout layouts[] = {{487, 195, 7, 17, 0.172}, {1030, 514, 10, 37, 0.075}, {1028, 512, 12, 38, 0.075}};
  for (const ModuleLayout& layout : layouts) {
    if ((width + layout.gap_width) % (layout.module_width + layout.gap_width) == 0 &&
        (height + layout.gap_height) % (layout.module_height + layout.gap_height) == 0) {
      return layout;
    }
  }
  return std::nullopt;
}

PixelMask gap_mask(const ModuleLayout& layout, int width, int height) {
  PixelMask mask(static_cast<std::size_t>(width) * height);
  for (int y = 0; y < height; ++y) {
    const auto exclude = [&](int first, int count) {
      for (int x = first; x < first + count; ++x) mask.exclude(static_cast<std::size_t>(y) * width + x);
    };
    if (y % (layout.module_height + layout.gap_height) >= layout.module_height) exclude(0, width);
    for (int x = layout.module_width; x < width; x += layout.module_width + layout.gap_width) {
      exclude(x, layout.gap_width);
    }
  }
  return mask;
}

}  // namespace friedel
