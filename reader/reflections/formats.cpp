#include "reader/reflections/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/errors.h"
#include "reader/io/input_file.h"

namespace friedel::reflections {
namespace {

constexpr std::size_t largest_file = std::size_t{4} << 30;
constexpr int largest_index = 999;

}  // namespace

std::string read_content(const std::string& path) try {
  InputFile file(path);
  std::string content;
  if (!file.extend(content, 256)) throw FileError(path, "is empty");
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::size_t skipped = content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  const std::size_t first = content.find_first_not_of(" \t\r\n", skipped);
  if (!is_mtz(content) && (first == std::string::npos || content[first] != '!')) {
    throw FileError(path, "is not an MTZ, XDS_ASCII.HKL or INTEGRATE.HKL file. Images go to `friedel process`.");
  }
  const std::size_t known_size = file.size().value_or(0);
  while (std::max(known_size, content.size()) <= largest_file) {
    const std::size_t wanted = std::max(known_size + 1, std::min(4 * content.size(), largest_file + 1));
    file.extend(content, wanted);
    if (content.size() < wanted) return std::move(content.erase(0, skipped));
  }
  throw FileError(path, fmt::format("is larger than the limit of {} GiB for a reflection file", largest_file >> 30));
} catch (const CorruptDataError& error) {
  throw FileError(path, error.what());
}

int checked_index(double value) {
  if (!(std::fabs(value) <= largest_index) || value != std::floor(value)) {
    throw CorruptDataError(fmt::format("{} is not a Miller index from -{} to {}", value, largest_index, largest_index));
  }
  return static_cast<int>(value);
}

Cell checked_cell(const Cell& cell) {
  const auto plausible = [](double value) { return value > 1 && value < 1e4; };
  if (!std::ranges::all_of(cell.parameters(), plausible) || std::max({cell.alpha, cell.beta, cell.gamma}) >= 180 ||
      !(cell.volume() > 1)) {
    throw CorruptDataError(fmt::format("its cell, {:g}, is not possible", fmt::join(cell.parameters(), " ")));
  }
  return cell;
}

}  // namespace friedel::reflections
