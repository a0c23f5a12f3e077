#pragma once

#include <cstddef>
#include <string>

namespace friedel {

/// As read_text_file, for a file that people edit. However it was saved (a byte-order mark, UTF-16, any line ends),
/// the text is UTF-8 with \n. Outside double quotes, a pasted no-break space or minus sign becomes ASCII's.
std::string read_settings_file(const std::string& path, std::size_t limit);

/// The same without comments that start with #, for a JSON parser that knows only // and /* */.
std::string read_json_settings(const std::string& path, std::size_t limit);

}  // namespace friedel
