#include "common/text_file.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "common/errors.h"

namespace friedel {

std::string read_text_file(const std::string& path, std::size_t limit) {
  const auto failure = [&] { return FileError(path, "cannot be read: " + std::generic_category().message(errno)); };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw failure();
  std::string text;
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), count);
    if (text.size() > limit) {
      throw FileError(
          path, fmt::format("is larger than the {} KiB that such a file can be. Is it the right one?", limit >> 10));
    }
  }
  if (std::ferror(file.get()) != 0) throw failure();
  return text;
}

}  // namespace friedel
