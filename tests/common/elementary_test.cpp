#include "common/math/elementary.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "common/math/random.h"

using namespace friedel;

namespace {

// Relative to the larger of the true value and `floor`.
template <class Ours, class Libm>
double worst_error(const Ours& ours, const Libm& libm, double low, double high, double floor = 0) {
  Random random(1);
  double worst = 0;
  for (int i = 0; i < 20000; ++i) {
    const double x = random.uniform(low, high);
    worst = std::fmax(worst, std::fabs(ours(x) - libm(x)) / std::fmax(std::fabs(libm(x)), floor));
  }
  return worst;
}

}  // namespace

TEST_CASE("The elementary functions agree with libm") {
  CHECK(worst_error(math::exp, [](double x) { return std::exp(x); }, -700, 700) < 1e-15);
  CHECK(worst_error(math::log, [](double x) { return std::log(x); }, 0, 3) < 1e-15);
  CHECK(worst_error(math::log, [](double x) { return std::log(x); }, 0, 1e300) < 1e-15);
  CHECK(worst_error(math::sin, [](double x) { return std::sin(x); }, -1e4, 1e4, 1e-3) < 1e-15);
  CHECK(worst_error(math::cos, [](double x) { return std::cos(x); }, -7, 7, 1e-3) < 1e-15);
  CHECK(worst_error(math::atan, [](double x) { return std::atan(x); }, -5, 5) < 2e-15);
  CHECK(worst_error(math::acos, [](double x) { return std::acos(x); }, -1, 1) < 2e-15);
  CHECK(worst_error(math::asin, [](double x) { return std::asin(x); }, -1, 1) < 2e-15);
  CHECK(worst_error(math::cbrt, [](double x) { return std::cbrt(x); }, -1e6, 1e6) < 4e-15);
  CHECK(worst_error(math::erf, [](double x) { return std::erf(x); }, -6, 6) < 4e-15);
  CHECK(worst_error(math::erfc, [](double x) { return std::erfc(x); }, -3, 25) < 1e-12);
}

TEST_CASE("The elementary functions handle the ends of their ranges") {
  CHECK(math::exp(-1000) == 0);
  CHECK(math::exp(1000) == math::infinity);
  CHECK(std::isnan(math::exp(math::not_a_number)));
  CHECK(math::log(0) == -math::infinity);
  CHECK(std::isnan(math::log(-1)));
  CHECK(std::fabs(math::log(5e-320) - std::log(5e-320)) < 1e-12);
  CHECK(math::acos(1 + 1e-15) == 0);
  CHECK(math::atan2(0, -1) == math::pi);
  CHECK(std::fabs(math::atan2(-1, -2) - std::atan2(-1, -2)) < 1e-15);
}

TEST_CASE("Poisson deviates have the right mean and variance") {
  for (const double mean : {0.05, 3.0, 150.0, 5000.0}) {
    Random random(7);
    constexpr int draws = 40000;
    double sum = 0, squares = 0;
    for (int i = 0; i < draws; ++i) {
      const double deviation = static_cast<double>(random.poisson(mean)) - mean;
      sum += deviation;
      squares += deviation * deviation;
    }
    CHECK(std::fabs(sum / draws) < 4 * std::sqrt(mean / draws));
    CHECK(std::fabs(squares / draws / mean - 1) < 0.08);
  }
}
