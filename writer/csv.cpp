#include "writer/csv.h"

#include <algorithm>
#include <array>

namespace friedel {
namespace {

bool starts_formula(std::string_view text) {
  // Some programs trim blanks and quotes first, and take the signs of East Asian keyboards too.
  constexpr std::array<std::string_view, 8> signs{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(" \"\t\r\n"), text.size()));
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

std::string field_of(std::string_view text, std::string_view guard) {
  std::string field(starts_formula(text) || text.find_first_of("\t\r") == 0 ? guard : "");
  // Where a semicolon or a tab is the separator, as in much of Europe, a cell starts there whatever the quotes say.
  constexpr std::string_view other_separators = ";\t\r\n";
  for (std::size_t i = 0; i < text.size(); ++i) {
    field.append(text[i] == '"' ? 2 : 1, text[i]);
    if (other_separators.find(text[i]) != std::string_view::npos && starts_formula(text.substr(i + 1))) field += '\'';
  }
  return text.find_first_of(",\"\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace

std::string csv_text(std::string_view text) { return field_of(text, "'"); }

std::string csv_path(std::string_view path) { return field_of(path, "./"); }

}  // namespace friedel
