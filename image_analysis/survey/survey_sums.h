#pragma once

#include <cstdint>
#include <span>

#include "image_analysis/frame_batch.h"
#include "image_analysis/survey/survey_pixel.h"

/// The survey's work on each frame, in vector code.
namespace friedel {

/// add_to_group for each. Both arrays have FrameBatch::padding to spare.
void add_to_groups(std::span<std::uint16_t> sums, const std::uint16_t* codes);

/// sum_block for each block of a row.
void sum_block_row(const FrameView& frame, int row, std::uint16_t* sums);

/// As fold_groups for each pixel.
void fold_pixels(const std::uint16_t* sums, std::size_t stride, int groups, std::span<SurveyPixel> pixels);

}  // namespace friedel
