#include "common/md5.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <stdexcept>

#include "common/parallel.h"

namespace friedel {

namespace {

void check_openssl(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL lacks MD5 or SHA-256");
}

Md5 md5_of(std::span<const std::byte> bytes) {
  Md5 md5;
  md5.add(bytes);
  return md5;
}

}  // namespace

Md5::Md5() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // "-fips" keeps MD5 available on hosts that forbid it for security, which is not its use here.
  static const EVP_MD* const md5 = EVP_MD_fetch(nullptr, "MD5", "-fips");
  check_openssl(context_ && md5 != nullptr && EVP_DigestInit_ex(context_.get(), md5, nullptr) == 1);
}

void Md5::add(std::span<const std::byte> bytes) {
  check_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::array<unsigned char, 16> Md5::digest() {
  std::array<unsigned char, 16> bytes{};
  check_openssl(EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr) == 1);
  return bytes;
}

std::string Md5::hex() { return fmt::format("{:02x}", fmt::join(digest(), "")); }

std::string md5_hex(std::span<const std::byte> bytes) { return md5_of(bytes).hex(); }

std::string md5_base64(std::span<const std::byte> bytes) {
  std::array<unsigned char, 25> text{};
  return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), md5_of(bytes).digest().data(), 16)};
}

std::string content_digest(std::span<const std::byte> bytes) {
  // Most processors have instructions for SHA-256, which make it three times as fast as MD5.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const auto digests = map_blocks(bytes.size(), std::size_t{1} << 19, [&](std::size_t begin, std::size_t end) {
    std::array<unsigned char, 32> digest{};
    check_openssl(EVP_Digest(&bytes[begin], end - begin, digest.data(), nullptr, sha256, nullptr) == 1);
    return digest;
  });
  return md5_hex(std::as_bytes(std::span(digests)));
}

}  // namespace friedel
