#pragma once

#include <functional>

namespace friedel::test {

/// Runs `body` once for each vector instruction set that was compiled and that this processor has.
void for_each_instruction_set(const std::function<void()>& body);

}  // namespace friedel::test
