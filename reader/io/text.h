#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// ASCII text in headers, whatever the locale.
namespace friedel::text {

inline constexpr std::string_view blanks{" \t\r\n\0", 5};

std::string lower(std::string_view text);
std::string_view trim(std::string_view text, std::string_view unwanted = blanks);
/// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = blanks);
/// Ignores case. `word` is in lower case.
bool mentions(std::string_view text, std::string_view word);
/// Nothing unless all of the text, but for blanks around it, is one finite number.
std::optional<double> number(std::string_view text);
/// A header's text, made fit for one line of a message.
std::string printable(std::string_view text);

}  // namespace friedel::text
