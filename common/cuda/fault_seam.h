#pragma once

#include <functional>

/// The one place where tests make the CUDA layer fail.
namespace friedel::cuda {

enum class Operation { allocation, copy, launch, fft };

/// `should_fail` is asked before every operation, from any thread; an empty one ends the injection.
/// Set it only while no engine is working.
void inject_failures(std::function<bool(Operation)> should_fail);

bool injected_failure(Operation operation);

}  // namespace friedel::cuda
