#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reader/data_set.h"
#include "reader/io/stored_pixels.h"

/// Small files of every format, written here from the formats' descriptions, for the tests and the fuzzers.
namespace friedel::sample {

inline constexpr int width = 24, height = 20;

using Pixels = std::vector<double>;

/// Counts below 100 that differ from frame to frame.
Pixels counts(int frame, int count = width * height);

/// As a file would hold them. Half precision is right only for whole numbers below 2,048.
std::string stored(const Pixels& pixels, NumberFormat format, Encoding encoding = Encoding::raw);

/// What a source delivers, decoded; empty for a missing frame. Throws CorruptDataError.
Pixels decoded(const Sweep& sweep, int frame);

/// Throws if `old_text` does not occur, so that no test passes on an edit that did nothing.
std::string replaced(std::string text, std::string_view old_text, std::string_view new_text);

void write_file(const std::string& path, std::string_view content);

}  // namespace friedel::sample
