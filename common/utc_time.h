#pragma once

#include <string>

namespace friedel {

/// To the second, as RFC 3339 has it.
std::string utc_now();

}  // namespace friedel
