#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace friedel {

/// A file's content, decompressed and without a byte-order mark. `check_start` sees its first bytes, and may throw
/// before the rest is read. Throws FileError, which names the file as a `kind` if it is larger than `limit`.
std::string read_whole_file(const std::string& path, std::size_t limit, const std::string& kind,
                            const std::function<void(std::string_view)>& check_start);

}  // namespace friedel
