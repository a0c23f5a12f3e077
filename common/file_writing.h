#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/errors.h"

namespace friedel {

/// At `offset`, or else at the descriptor's own position. Returns 0, or the errno that stopped it.
int write_fully(int descriptor, std::span<const std::byte> bytes, std::optional<std::uint64_t> offset = std::nullopt);

/// For the errno `code`. The way out that it names is to choose `elsewhere`.
FileError unwritable(const std::string& path, int code, const char* elsewhere = "another place with -o");

}  // namespace friedel
