#include "pipeline/stills/partial_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "common/errors.h"
#include "common/file_writing.h"
#include "common/scratch_space.h"

namespace friedel {

PartialFile::PartialFile(std::string folder) : folder_(std::move(folder)), descriptor_(open_unnamed_file(folder_)) {
  if (descriptor_ < 0) fail(errno);
}

PartialFile::~PartialFile() {
  if (mapping_ != nullptr) munmap(mapping_, size_ * sizeof(Partial));
  close(descriptor_);
}

void PartialFile::fail(int code) const {
  throw FileError(folder_, "cannot hold the stills' intensities while they are scaled (" +
                               std::generic_category().message(code) +
                               "). Free some space, give a larger --d-min, or choose another place with -o.");
}

void PartialFile::append(std::span<const Partial> partials) {
  if (const int code = write_fully(descriptor_, std::as_bytes(partials))) fail(code);
  size_ += partials.size();
}

std::span<const Partial> PartialFile::map() {
  if (size_ > 0 && mapping_ == nullptr) {
    void* mapping = mmap(nullptr, size_ * sizeof(Partial), PROT_READ, MAP_SHARED, descriptor_, 0);
    if (mapping == MAP_FAILED) fail(errno);
    mapping_ = mapping;
  }
  return {static_cast<const Partial*>(mapping_), size_};
}

}  // namespace friedel
