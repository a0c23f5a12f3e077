#include "common/gpu_choice.h"

#include <catch2/catch_test_macros.hpp>

namespace friedel {

TEST_CASE("No driver, an old driver and an old card each get one line that says so") {
  const auto why_none = [](const DriverAnswers& answers) {
    const CardChoice choice = choose_cards(answers);
    CHECK(choice.cards.empty());
    return choice.why_none;
  };
  CHECK(why_none({0, 13000, "insufficient driver"}) == "no NVIDIA driver is installed");
  CHECK(why_none({12040, 13000, "insufficient driver"}) ==
        "the NVIDIA driver supports CUDA 12.4, and this build needs 13.0 or later");
  CHECK(why_none({13000, 13000, "system not yet initialized"}) == "system not yet initialized");
  CHECK(why_none({13000, 13000, "", {61, 70}}) ==
        "the best card has compute capability 7.0, and 7.5 (Turing) or later is needed");
}

TEST_CASE("Old cards beside new ones are left out") {
  CHECK(choose_cards({13000, 13000, "", {61, 90, 70, 75}}).cards == std::vector{1, 3});
}

}  // namespace friedel
