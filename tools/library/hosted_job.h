#pragma once

#include <functional>

#include "pipeline/resources.h"

/// What keeps a job from affecting the program that has loaded the library.
namespace friedel {

/// Before anything else. Calling it again changes nothing.
void prepare_for_host();

/// Throws the exception that is being handled: as an api::Error if it is one of Friedel's, or else as it is.
[[noreturn]] void rethrow_for_host();

/// Runs `job` within the limits of `options`, which the program would set for the whole process, and gives the GPU's
/// memory back afterwards. `job` makes its Resources from `options`, as this has changed them.
void run_hosted(ResourceOptions& options, const std::function<void()>& job);

}  // namespace friedel
