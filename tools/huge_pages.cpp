// The program's large vectors are written once, soon after they are made, so page faults are much of their cost.
// Asking for huge pages cuts those by a factor of 500. Sanitizers bring an allocator of their own.
// Inlined, these would look to GCC like a mismatch of new and free.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <sys/mman.h>

#include <cstdlib>
#include <new>

[[gnu::noinline]] void* operator new(std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  void* memory = nullptr;
  if (size < huge_page / 2) {
    memory = std::malloc(size > 0 ? size : 1);
  } else if (const std::size_t rounded = (size + huge_page - 1) / huge_page * huge_page; rounded >= size) {
    memory = std::aligned_alloc(huge_page, rounded);
    if (memory != nullptr) madvise(memory, rounded, MADV_HUGEPAGE);
  }
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

#endif
