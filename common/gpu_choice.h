#pragma once

#include <string>
#include <vector>

namespace friedel {

/// What CUDA says when it starts. Versions are 1000 × major + 10 × minor, and capabilities 10 × major + minor.
struct DriverAnswers {
  int driver_version = 0;  ///< 0 without a driver
  int runtime_version = 0;
  std::string start_failure;      ///< Empty if CUDA started
  std::vector<int> capabilities;  ///< Of each card
};

struct CardChoice {
  std::vector<int> cards;  ///< CUDA's numbers
  std::string why_none;
};

CardChoice choose_cards(const DriverAnswers& answers);

}  // namespace friedel
