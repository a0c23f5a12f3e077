#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct evp_md_ctx_st;

namespace friedel {

/// Of bytes that come piece by piece.
class Md5 {
 public:
  Md5();

  void add(std::span<const std::byte> bytes);
  /// Either ends the digest. hex() gives 32 hexadecimal digits, as md5sum prints them.
  std::array<unsigned char, 16> digest();
  std::string hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string md5_hex(std::span<const std::byte> bytes);
inline std::string md5_hex(std::string_view text) { return md5_hex(std::as_bytes(std::span(text))); }

/// The same in base 64, as MIME's Content-MD5 has it.
std::string md5_base64(std::span<const std::byte> bytes);

/// A digest of large data, computed in parallel. It is not the md5 of the bytes.
std::string content_digest(std::span<const std::byte> bytes);
template <class T, class Allocator>
std::string content_digest(const std::vector<T, Allocator>& values) {
  return content_digest(std::as_bytes(std::span(values)));
}

}  // namespace friedel
