#include "common/large_array.h"

#include <sys/mman.h>

#include <new>

namespace friedel {

std::shared_ptr<void> map_zero_pages(std::size_t bytes, Pages pages) {
  if (bytes == 0) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, pages == Pages::dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

}  // namespace friedel
