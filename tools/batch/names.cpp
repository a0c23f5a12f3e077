#include "tools/batch/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace friedel::batch {
namespace {

/// The bytes of the printable character that `text` starts with, or 0.
std::size_t character_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead >= 0xF8 || text.size() < size) return 0;
  char32_t code = lead & (0x7F >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 3> least_for_size{0xA0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= least_for_size[size - 2] && code <= 0x10FFFF && !is_surrogate ? size : 0;
}

bool starts_like_escape(std::string_view text) {
  const auto is_digit = [](unsigned char letter) { return std::isxdigit(letter) != 0; };
  return text.size() >= 3 && text[0] == '%' && is_digit(text[1]) && is_digit(text[2]);
}

std::string escaped(std::string_view text, bool unambiguously) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = unambiguously && starts_like_escape(text) ? 0 : character_size(text);
    result +=
        size > 0 ? std::string(text.substr(0, size)) : fmt::format("%{:02X}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

}  // namespace

std::string visible(std::string_view text) { return escaped(text, false); }

std::string result_name(std::string_view path) { return escaped(path, true); }

std::string message_line(std::string message) {
  std::ranges::replace(message, '\n', ' ');
  return visible(message);
}

}  // namespace friedel::batch
