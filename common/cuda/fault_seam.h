#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "common/watchdog.h"

/// The one place where tests reach into the CUDA layer. Change its settings only while no engine is working.
namespace friedel::cuda {

class Stream;

struct Operation {
  enum class Kind { stream, allocation, copy, launch, fft };

  Kind kind;
  const char* name;      ///< The memory's purpose, or the kernel's name
  const Stream* stream;  ///< Null while it is being made
};

/// `should_fail` is asked before every operation, from any thread; an empty one ends the injection.
void inject_failures(std::function<bool(Operation)> should_fail);
bool injected_failure(const Operation& operation);

/// Every call of the driver that can fail or block goes through here.
template <class Status, class Call>
Status attempt(const Operation& operation, Status failure, const Call& call) {
  if (injected_failure(operation)) return failure;
  const WatchedCall watch(operation.name);
  return call();
}

/// Memory that its owner has let go of, and that nothing queued may touch any more.
struct Released {
  std::span<std::byte> memory;
  bool on_host = false;
};

/// Gets all memory in place of the pools and the driver, with the call that finally frees it.
using Heir = std::function<void(Released, std::function<void()> free)>;
Heir& heir();

template <class Free>
void let_go(Released released, Free free) noexcept {
  if (heir()) return heir()(released, std::move(free));
  const WatchedCall watch("freeing memory");
  free();
}

/// Synchronisation that a test removes, to show that it would notice.
enum class Omission { nothing, drains, event_waits };
Omission& omission();

}  // namespace friedel::cuda
