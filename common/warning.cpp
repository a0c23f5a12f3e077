#include "common/warning.h"

#include <algorithm>

namespace friedel {

bool has_code(const Warnings& warnings, std::string_view code) {
  return std::ranges::find(warnings, code, &Warning::code) != warnings.end();
}

void add_once(Warnings& warnings, const Warning& warning) {
  if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
}

void add_each_once(Warnings& warnings, const Warnings& more) {
  for (const Warning& warning : more) add_once(warnings, warning);
}

}  // namespace friedel
