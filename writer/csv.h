#pragma once

#include <string>
#include <string_view>

namespace friedel {

/// One field, which no spreadsheet runs as a formula: an apostrophe goes before what would start one.
std::string csv_text(std::string_view text);

/// The same for a path. At its start it gets "./" instead, so that it still leads to its file.
std::string csv_path(std::string_view path);

}  // namespace friedel
