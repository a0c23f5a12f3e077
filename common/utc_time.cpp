#include "common/utc_time.h"

#include <fmt/chrono.h>

#include <chrono>

namespace friedel {

std::string utc_now() {
  return fmt::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

}  // namespace friedel
