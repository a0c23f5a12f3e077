#include "tools/arguments/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string_view>

#include "common/errors.h"

namespace friedel {

std::vector<double> parse_numbers(const std::string& text, std::size_t count) {
  const auto refusal = [&] {
    return UsageError(count == 1 ? fmt::format("'{}' is not a number", text)
                                 : fmt::format("'{}' is not {} numbers separated by commas", text, count));
  };
  constexpr const char* separators = ", \t";
  std::vector<double> numbers;
  for (std::size_t at = text.find_first_not_of(separators); at != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
    double number = 0;
    const auto [stop, error] = std::from_chars(&text[at] + (text[at] == '+' ? 1 : 0), text.data() + end, number);
    if (error != std::errc{} || stop != text.data() + end || !std::isfinite(number)) throw refusal();
    numbers.push_back(number);
    at = text.find_first_not_of(separators, end);
  }
  if (numbers.size() != count) throw refusal();
  return numbers;
}

double parse_positive(const std::string& text) {
  const double number = parse_numbers(text, 1)[0];
  if (number <= 0) throw UsageError(fmt::format("'{}' is not above zero", text));
  return number;
}

int parse_integer(const std::string& text, int least, int most) {
  const double number = parse_numbers(text, 1)[0];
  if (number != std::floor(number) || number < least || number > most) {
    throw UsageError(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return static_cast<int>(number);
}

std::size_t parse_size(const std::string& text) {
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  std::string unit;
  for (const char letter : std::string_view(stop)) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  const std::size_t power = unit.empty() ? std::string_view::npos : std::string_view("KMGT").find(unit[0]);
  const bool known =
      power != std::string_view::npos && (unit.size() == 1 || unit.substr(1) == "B" || unit.substr(1) == "IB");
  if (error != std::errc{} || !known || !(number > 0 && number < 1e6)) {
    throw UsageError(fmt::format("'{}' is not a size such as 8G or 512M", text));
  }
  return static_cast<std::size_t>(std::ldexp(number, 10 * static_cast<int>(power + 1)));
}

Cell parse_cell(const std::string& text) {
  const std::vector<double> values = parse_numbers(text, 6);
  const Cell cell{values[0], values[1], values[2], values[3], values[4], values[5]};
  if (!cell.is_possible()) {
    throw UsageError(fmt::format("'{}' is not a possible cell: give a,b,c in Å, then the angles in degrees", text));
  }
  if (std::max({cell.a, cell.b, cell.c}) > 5000)
    throw UsageError(fmt::format("'{}' has an axis over the limit of 5,000 Å", text));
  return cell;
}

}  // namespace friedel
