#include "tools/batch/channel.h"

#include <sys/socket.h>

#include <cerrno>
#include <span>

namespace friedel::batch {
namespace {

void write_all(int socket, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes = bytes.subspan(count);
  }
}

bool read_all(int socket, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = recv(socket, bytes.data(), bytes.size(), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) bytes = bytes.subspan(count);
  }
  return true;
}

}  // namespace

void write_message(int socket, const Payload& bytes) {
  const std::size_t size = bytes.size();
  write_all(socket, std::as_bytes(std::span(&size, 1)));
  write_all(socket, bytes);
}

std::optional<Payload> read_message(int socket) {
  std::size_t size = 0;
  if (!read_all(socket, std::as_writable_bytes(std::span(&size, 1)))) return std::nullopt;
  Payload bytes(size);
  if (!read_all(socket, bytes)) return std::nullopt;
  return bytes;
}

}  // namespace friedel::batch
