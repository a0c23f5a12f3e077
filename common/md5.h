#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace friedel {

/// 32 hexadecimal digits, as md5sum prints them.
std::string md5_hex(std::span<const std::byte> bytes);

/// A digest of large data, computed in parallel. It is not the md5 of the bytes.
std::string content_digest(std::span<const std::byte> bytes);

}  // namespace friedel
