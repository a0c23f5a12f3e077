#pragma once

#include <cstddef>

namespace friedel {

/// Bytes: the machine's memory, or what the process's control group allows if that is less.
std::size_t host_memory_limit();

}  // namespace friedel
