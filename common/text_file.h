#pragma once

#include <cstddef>
#include <string>

namespace friedel {

/// The whole of a small file, such as a list of settings. Throws FileError, at once if it is larger than `limit`.
std::string read_text_file(const std::string& path, std::size_t limit);

}  // namespace friedel
