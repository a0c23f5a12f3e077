#include "common/settings_file.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "common/text_file.h"

namespace friedel {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

void append_utf8(std::string& text, unsigned code) {
  constexpr unsigned first_bytes[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int further = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  text += static_cast<char>(first_bytes[further] | code >> (6 * further));
  for (int i = further - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

std::string as_utf8(std::string bytes) {
  const bool is_little = bytes.starts_with("\xFF\xFE");
  if (!is_little && !bytes.starts_with("\xFE\xFF")) return bytes;
  const auto unit_at = [&](std::size_t at) {
    const unsigned first = static_cast<unsigned char>(bytes[at]), second = static_cast<unsigned char>(bytes[at + 1]);
    return is_little ? second << 8 | first : first << 8 | second;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit_at(at);
    if (const bool starts_pair = (code & 0xFC00) == 0xD800; starts_pair && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    }
    append_utf8(text, code);
  }
  return text;
}

/// Follows whether a line's letters, given in order, stand between double quotes.
class Quotes {
 public:
  void pass(char letter) {
    if (letter == '\n') open_ = false;
    if (letter == '"' && !escaped_) open_ = !open_;
    escaped_ = letter == '\\' && !escaped_;
  }
  bool open() const { return open_; }

 private:
  bool open_ = false, escaped_ = false;
};

}  // namespace

std::string read_settings_file(const std::string& path, std::size_t limit) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  // Files that were joined have a byte-order mark in their middle, and DOS ends a file with 1A.
  constexpr Spelling spellings[] = {{"\r\n", "\n"}, {"\r", "\n"},      {byte_order_mark, ""},
                                    {"\x1A", ""},   {"\xC2\xA0", " "}, {"\xE2\x88\x92", "-"}};
  const std::string stored = as_utf8(read_text_file(path, limit));
  std::string text;
  Quotes quotes;
  for (std::string_view rest = stored; !rest.empty();) {
    const auto* known =
        std::ranges::find_if(spellings, [&](const Spelling& one) { return rest.starts_with(one.first); });
    const bool replaces = known != std::end(spellings) && (!quotes.open() || known->second == "\n");
    const std::string_view letters = replaces ? known->second : rest.substr(0, 1);
    if (!letters.empty()) quotes.pass(letters[0]);
    text += letters;
    rest.remove_prefix(replaces ? known->first.size() : 1);
  }
  return text;
}

std::string read_json_settings(const std::string& path, std::size_t limit) {
  std::string text = read_settings_file(path, limit);
  Quotes quotes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    quotes.pass(text[at]);
    if (text[at] != '#' || quotes.open()) continue;
    // The # may itself be inside a /* */ comment, whose end must stay.
    for (; at < text.size() && text[at] != '\n' && text.compare(at, 2, "*/") != 0; ++at) text[at] = ' ';
  }
  return text;
}

}  // namespace friedel
