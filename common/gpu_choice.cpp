#include "common/gpu_choice.h"

#include <fmt/format.h>

#include <algorithm>

namespace friedel {
namespace {

constexpr int oldest_capability = 75;

std::string explain_start_failure(const DriverAnswers& answers) {
  const int driver = answers.driver_version, needed_major = answers.runtime_version / 1000;
  if (driver == 0) return "no NVIDIA driver is installed";
  if (driver / 1000 >= needed_major) return answers.start_failure;
  return fmt::format("the NVIDIA driver supports CUDA {}.{}, and this build needs {}.0 or later", driver / 1000,
                     driver % 1000 / 10, needed_major);
}

}  // namespace

CardChoice choose_cards(const DriverAnswers& answers) {
  if (!answers.start_failure.empty()) return {{}, explain_start_failure(answers)};
  if (answers.capabilities.empty()) return {{}, "the NVIDIA driver sees no card"};
  CardChoice choice;
  for (int card = 0; card < std::ssize(answers.capabilities); ++card) {
    if (answers.capabilities[card] >= oldest_capability) choice.cards.push_back(card);
  }
  if (choice.cards.empty()) {
    const int best = std::ranges::max(answers.capabilities);
    choice.why_none = fmt::format("the best card has compute capability {}.{}, and 7.5 (Turing) or later is needed",
                                  best / 10, best % 10);
  }
  return choice;
}

}  // namespace friedel
