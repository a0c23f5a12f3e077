#include "common/scratch_space.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "common/errors.h"
#include "common/log.h"

namespace friedel {
namespace {

struct Bookings {
  std::mutex mutex;
  std::vector<ScratchSpace*> spaces;
  std::size_t bytes = 0;
};

// Never destroyed, as static arrays may end later.
Bookings& bookings() {
  static auto* const instance = new Bookings;
  return *instance;
}

}  // namespace

int open_unnamed_file(const std::string& folder) {
  std::string name = folder + "/.friedel-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

ScratchSpace::ScratchSpace(std::string folder, std::size_t limit) : folder_(std::move(folder)), limit_(limit) {
  const std::lock_guard lock(bookings().mutex);
  bookings().spaces.push_back(this);
}

ScratchSpace::~ScratchSpace() {
  const std::lock_guard lock(bookings().mutex);
  std::erase(bookings().spaces, this);
}

void* ScratchSpace::book(std::size_t bytes) {
  auto& [mutex, spaces, booked] = bookings();
  const std::lock_guard lock(mutex);
  void* mapping = !spaces.empty() && booked + bytes > spaces.back()->limit_ ? spaces.back()->map_file(bytes) : nullptr;
  booked += bytes;
  return mapping;
}

void ScratchSpace::unbook(std::size_t bytes) noexcept {
  const std::lock_guard lock(bookings().mutex);
  bookings().bytes -= bytes;
}

void* ScratchSpace::map_file(std::size_t bytes) {
  if (!std::exchange(is_used_, true))
    log::info(fmt::format("The reflections need more than {:.1f} GB of memory, so the rest go to {}",
                          static_cast<double>(limit_) / 1e9, folder_));
  const int file = open_unnamed_file(folder_);
  // With its blocks reserved, a full disk cannot fail a later write to the mapping.
  int code = file < 0 ? errno : posix_fallocate(file, 0, static_cast<off_t>(bytes));
  void* mapping = code == 0 ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : nullptr;
  if (mapping == MAP_FAILED) code = errno;
  if (file >= 0) close(file);
  if (code == 0) return mapping;
  throw FileError(
      folder_, fmt::format("cannot hold the reflections that the memory has no room for ({}). Free some space, give a "
                           "larger --memory or --d-min, or choose another place with -o.",
                           std::generic_category().message(code)));
}

}  // namespace friedel
