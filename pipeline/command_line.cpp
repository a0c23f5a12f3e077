#include "pipeline/command_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace friedel {
namespace {

std::string remembered;

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return single_quoted(word);
}

}  // namespace

std::string single_quoted(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

void remember_command_line(std::span<char* const> arguments) {
  // A shell's wildcard may have named thousands of images.
  constexpr std::size_t at_each_end = 40;
  remembered = "friedel";
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (i <= at_each_end || i + at_each_end >= arguments.size()) {
      remembered += " " + shell_word(arguments[i]);
    } else if (i == at_each_end + 1) {
      remembered += fmt::format(" [{} more]", arguments.size() - 1 - 2 * at_each_end);
    }
  }
}

const std::string& command_line() { return remembered; }

}  // namespace friedel
