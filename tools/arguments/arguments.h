#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/model/cell.h"

/// Option values. Each function throws UsageError with what it expected.
namespace friedel {

/// `count` finite numbers, separated by commas or blanks.
std::vector<double> parse_numbers(const std::string& text, std::size_t count);
double parse_positive(const std::string& text);
int parse_integer(const std::string& text, int least, int most);
/// Bytes, from "8G", "512M", "1.5GiB" and the like. The units are powers of 1,024.
std::size_t parse_size(const std::string& text);
Cell parse_cell(const std::string& text);

}  // namespace friedel
