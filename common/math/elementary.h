#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "common/portable.h"

/// Elementary functions built from + - * / and sqrt alone, so that every CPU and GPU gives the same bits.
/// libm's versions differ between releases, and from CUDA's. The error here is a few units in the last place.
/// std::sqrt, floor, ceil, rint, lround, fabs, fmod, ldexp and frexp are exact, and may be used as they are.
namespace friedel::math {

inline constexpr double pi = 3.14159265358979323846;
inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class T>
FRIEDEL_HD constexpr T square(T x) {
  return x * x;
}
FRIEDEL_HD constexpr double radians(double degrees) { return degrees * (pi / 180); }
FRIEDEL_HD constexpr double degrees(double radians) { return radians * (180 / pi); }

namespace detail {

// The high part ends in zero bits, so its product with an exponent is exact.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

FRIEDEL_HD constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

/// The sum of x^i / (First + i Step)!, up to the term with Last!.
template <int First, int Step, int Last>
FRIEDEL_HD inline double factorial_series(double x) {
  constexpr double coefficient = 1 / factorial(First);
  if constexpr (First >= Last) {
    return coefficient;
  } else {
    return coefficient + x * factorial_series<First + Step, Step, Last>(x);
  }
}

/// The sum of x^i / (First + 2 i), up to the term with Last.
template <int First, int Last>
FRIEDEL_HD inline double odd_reciprocal_series(double x) {
  if constexpr (First >= Last) {
    return 1.0 / First;
  } else {
    return 1.0 / First + x * odd_reciprocal_series<First + 2, Last>(x);
  }
}

/// The nearest integer, for |x| < 2^51, with no call into libm on processors that lack the instruction.
FRIEDEL_HD inline double nearest(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

FRIEDEL_HD inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

}  // namespace detail

/// Zero below -708, where the result would be subnormal.
FRIEDEL_HD inline double exp(double x) {
  if (!(x > -708)) return x <= -708 ? 0 : x;
  if (x > 709) return infinity;
  const double twos = detail::nearest(x * 1.4426950408889634);
  const double rest = (x - twos * detail::ln2_high) - twos * detail::ln2_low;
  return detail::factorial_series<0, 1, 13>(rest) * detail::power_of_two(static_cast<int>(twos));
}

FRIEDEL_HD inline double log(double x) {
  if (!(x > 0)) return x == 0 ? -infinity : not_a_number;
  if (x == infinity) return x;
  const bool subnormal = x < 0x1p-1022;
  const auto bits = std::bit_cast<std::uint64_t>(subnormal ? x * 0x1p54 : x);
  int twos = static_cast<int>(bits >> 52) - (subnormal ? 1077 : 1023);
  double mantissa = std::bit_cast<double>((bits & 0xFFFFFFFFFFFFFULL) | (std::uint64_t{1023} << 52));
  if (mantissa > 1.4142135623730951) {
    mantissa /= 2;
    ++twos;
  }
  const double s = (mantissa - 1) / (mantissa + 1);
  return twos * detail::ln2_high + (2 * s * detail::odd_reciprocal_series<1, 21>(s * s) + twos * detail::ln2_low);
}

/// For a base that is not negative.
FRIEDEL_HD inline double pow(double base, double exponent) { return exponent == 0 ? 1 : exp(exponent * log(base)); }
FRIEDEL_HD inline double cbrt(double x) { return x < 0 ? -exp(log(-x) / 3) : exp(log(x) / 3); }

struct SinCos {
  double sin;
  double cos;
};

/// Accurate for |x| up to 10^6.
FRIEDEL_HD inline SinCos sincos(double x) {
  if (!(std::fabs(x) < 1e15)) return {not_a_number, not_a_number};
  const double quarters = detail::nearest(x * (2 / pi));
  const double rest = (x - quarters * 0x1.921fb544p0) - quarters * 0x1.0b4611a626331p-34;
  const double sine = rest * detail::factorial_series<1, 2, 17>(-rest * rest);
  const double cosine = detail::factorial_series<0, 2, 16>(-rest * rest);
  switch (static_cast<std::int64_t>(quarters) & 3) {
    case 0:
      return {sine, cosine};
    case 1:
      return {cosine, -sine};
    case 2:
      return {-sine, -cosine};
    default:
      return {-cosine, sine};
  }
}
FRIEDEL_HD inline double sin(double x) { return sincos(x).sin; }
FRIEDEL_HD inline double cos(double x) { return sincos(x).cos; }
FRIEDEL_HD inline double atan2(double y, double x) {
  const double across = std::fabs(x), up = std::fabs(y);
  if (across == 0 && up == 0) return 0;
  double slope = up > across ? across / up : up / across;
  double angle = 0;
  if (slope > 0.2679491924311227) {  // tan 15°: turn by 30° to keep the series short
    constexpr double root3 = 1.7320508075688772;
    slope = (slope * root3 - 1) / (slope + root3);
    angle = pi / 6;
  }
  angle += slope * detail::odd_reciprocal_series<1, 27>(-slope * slope);
  if (up > across) angle = pi / 2 - angle;
  if (x < 0) angle = pi - angle;
  return y < 0 ? -angle : angle;
}
FRIEDEL_HD inline double atan(double x) { return atan2(x, 1); }

/// Arguments that rounding has pushed past ±1 count as ±1.
FRIEDEL_HD inline double acos(double x) { return atan2(std::fabs(x) >= 1 ? 0 : std::sqrt((1 - x) * (1 + x)), x); }
FRIEDEL_HD inline double asin(double x) { return atan2(x, std::fabs(x) >= 1 ? 0 : std::sqrt((1 - x) * (1 + x))); }

/// exp(x²) erfc(x) for x >= 2, by its continued fraction.
FRIEDEL_HD inline double scaled_erfc_tail(double x) {
  double fraction = x;
  for (int k = x < 4 ? 60 : 24; k > 0; --k) fraction = x + 0.5 * k / fraction;
  return 0.5641895835477563 / fraction;
}

FRIEDEL_HD inline double erf(double x) {
  const double size = std::fabs(x);
  if (size >= 2) {
    const double value = 1 - exp(-x * x) * scaled_erfc_tail(size);
    return x < 0 ? -value : value;
  }
  double term = x, sum = x;
  for (int odd = 3; std::fabs(term) > 1e-17 * std::fabs(sum); odd += 2) {
    term *= 2 * x * x / odd;
    sum += term;
  }
  return 1.1283791670955126 * exp(-x * x) * sum;
}
FRIEDEL_HD inline double erfc(double x) { return x >= 2 ? exp(-x * x) * scaled_erfc_tail(x) : 1 - erf(x); }

FRIEDEL_HD inline double normal_cdf(double z) { return 0.5 * erfc(-z * 0.7071067811865476); }

}  // namespace friedel::math
