#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace friedel {

/// Something that was repaired, assumed or found suspect. Scripts depend on `code`; docs/outputs.md lists them.
struct Warning {
  std::string code;
  std::string message;

  bool operator==(const Warning&) const = default;
};

using Warnings = std::vector<Warning>;

bool has_code(const Warnings& warnings, std::string_view code);

/// These leave out what is there already, word for word.
void add_once(Warnings& warnings, const Warning& warning);
void add_each_once(Warnings& warnings, const Warnings& more);

}  // namespace friedel
