#include "common/host_array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "common/scratch_space.h"

namespace friedel {
namespace {

constexpr std::size_t small_page = 4096, huge_page = std::size_t{2} << 20;
/// Below it, a mapping of its own would cost more than clearing.
constexpr std::size_t mapped_from = huge_page / 2;

std::size_t in_whole_pages(std::size_t bytes) {
  const std::size_t page = bytes < mapped_from ? small_page : huge_page;
  return (bytes + page - 1) / page * page;
}

}  // namespace

std::span<std::byte> map_pages(std::size_t bytes) {
  bytes = in_whole_pages(bytes);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), bytes};
}

void unmap_pages(std::span<std::byte> memory) noexcept { munmap(memory.data(), memory.size()); }

void* allocate_zeros(std::size_t bytes, Spilling spilling) {
  if (bytes < mapped_from) {
    void* memory = std::calloc(bytes, 1);
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
  }
  if (spilling == Spilling::never) return map_pages(bytes).data();
  if (void* in_file = ScratchSpace::book(in_whole_pages(bytes))) return in_file;
  try {
    return map_pages(bytes).data();
  } catch (const std::bad_alloc&) {
    ScratchSpace::unbook(in_whole_pages(bytes));
    throw;
  }
}

void free_zeros(void* memory, std::size_t bytes, Spilling spilling) noexcept {
  if (bytes < mapped_from) return std::free(memory);
  unmap_pages({static_cast<std::byte*>(memory), in_whole_pages(bytes)});
  if (spilling == Spilling::allowed) ScratchSpace::unbook(in_whole_pages(bytes));
}

void use_small_pages(std::span<std::byte> memory) {
  if (memory.size() >= mapped_from) madvise(memory.data(), in_whole_pages(memory.size()), MADV_NOHUGEPAGE);
}

}  // namespace friedel
