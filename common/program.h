#pragma once

#include <functional>
#include <string>

#include "common/errors.h"

namespace friedel {

/// With the stage, and the way out.
std::string failure_message(const GpuError& error);

/// The life of the process: runs `program`, reports what it throws in one line, and exits with the status.
[[noreturn]] void run_and_exit(const std::function<int()>& program);

}  // namespace friedel
