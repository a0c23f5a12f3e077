#include "common/file_writing.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace friedel {

int write_fully(int descriptor, std::span<const std::byte> bytes, std::optional<std::uint64_t> offset) {
  while (!bytes.empty()) {
    const ssize_t written = offset ? pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(*offset))
                                   : write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return written < 0 ? errno : ENOSPC;
    if (offset) *offset += written;
    bytes = bytes.subspan(written);
  }
  return 0;
}

FileError unwritable(const std::string& path, int code, const char* elsewhere) {
  const bool no_room = code == ENOSPC || code == EDQUOT || code == EFBIG;
  return {path, fmt::format("cannot be written ({}). {} {}.", std::generic_category().message(code),
                            no_room ? "Free some space, or choose" : "Choose", elsewhere)};
}

}  // namespace friedel
