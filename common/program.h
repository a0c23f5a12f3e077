#pragma once

#include <functional>

namespace friedel {

/// The life of the process: runs `program`, reports what it throws in one line, and exits with the status.
[[noreturn]] void run_and_exit(const std::function<int()>& program);

}  // namespace friedel
