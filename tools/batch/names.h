#pragma once

#include <string>
#include <string_view>

namespace friedel::batch {

/// One line of valid UTF-8. Control characters, and bytes that are no UTF-8, become %XX.
std::string visible(std::string_view text);

/// The same for a path within the results. Different paths stay different.
std::string result_name(std::string_view path);

/// visible(), with blanks for the ends of lines.
std::string message_line(std::string message);

}  // namespace friedel::batch
