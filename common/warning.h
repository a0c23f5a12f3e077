#pragma once

#include <string>
#include <vector>

namespace friedel {

/// Something that was repaired, assumed or found suspect. Scripts depend on `code`; docs/outputs.md lists them.
struct Warning {
  std::string code;
  std::string message;

  bool operator==(const Warning&) const = default;
};

using Warnings = std::vector<Warning>;

}  // namespace friedel
