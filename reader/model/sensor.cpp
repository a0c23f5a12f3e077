#include "reader/model/sensor.h"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "common/math/elementary.h"
#include "reader/io/text.h"
#include "reader/model/units.h"

namespace friedel {
namespace {

struct Point {
  double kev;
  double mass_attenuation;  ///< cm²/g
};

// Hubbell and Seltzer's tables (NIST Standard Reference Database 126). An absorption edge has two points.
constexpr Point silicon[] = {{1, 1570},     {1.5, 535.5},  {1.8389, 309.2}, {1.8389, 3192}, {2, 2777},    {3, 978.4},
                             {4, 452.9},    {5, 245.0},    {6, 147.0},      {8, 64.68},     {10, 33.89},  {15, 10.34},
                             {20, 4.464},   {30, 1.436},   {40, 0.7012},    {50, 0.4385},   {60, 0.3207}, {80, 0.2228},
                             {100, 0.1835}, {150, 0.1448}, {200, 0.1275}};
constexpr Point cadmium_telluride[] = {
    {1.5, 3291},    {2, 1664},       {3, 614.6},      {3.537, 406.4}, {3.537, 778.7}, {3.631, 730.0},  {3.727, 684.0},
    {3.727, 860.1}, {4, 723.0},      {4.018, 715.1},  {4.018, 793.4}, {4.177, 722.1}, {4.341, 656.2},  {4.341, 932.8},
    {4.475, 873.9}, {4.612, 813.5},  {4.612, 943.8},  {4.773, 870.2}, {4.939, 799.9}, {4.939, 865.3},  {5, 839.2},
    {6, 528.6},     {8, 249.2},      {10, 138.1},     {15, 46.57},    {20, 21.44},    {26.711, 9.834}, {26.711, 29.43},
    {30, 21.82},    {31.814, 18.73}, {31.814, 34.92}, {40, 19.30},    {50, 10.67},    {60, 6.542},     {80, 3.019},
    {100, 1.671},   {150, 0.6071},   {200, 0.3246}};
constexpr Point gallium_arsenide[] = {
    {1.5265, 5278},   {2, 2731},    {3, 970.2},       {4, 453.9},       {5, 249.5},       {6, 152.4},
    {8, 69.60},       {10, 37.80},  {10.3671, 34.25}, {10.3671, 126.0}, {11.0916, 105.9}, {11.8667, 88.99},
    {11.8667, 168.5}, {15, 92.20},  {20, 42.58},      {30, 13.97},      {40, 6.262},      {50, 3.365},
    {60, 2.042},      {80, 0.9587}, {100, 0.5598},    {150, 0.2509},    {200, 0.1671}};

struct Material {
  std::string_view formula, spellings;
  double density;  ///< g/cm³
  std::span<const Point> points;
};

constexpr Material materials[] = {{"Si", "si silicon", 2.33, silicon},
                                  {"CdTe", "cdte cadmiumtelluride", 6.2, cadmium_telluride},
                                  {"GaAs", "gaas gaascr galliumarsenide", 5.32, gallium_arsenide}};

}  // namespace

std::optional<std::string> sensor_formula(std::string_view material) {
  std::string letters = text::lower(material);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  for (const Material& known : materials) {
    if (std::ranges::count(text::split(known.spellings), letters) > 0) return std::string(known.formula);
  }
  return std::nullopt;
}

double sensor_attenuation(std::string_view formula, double wavelength) {
  const auto material = std::ranges::find(materials, formula, &Material::formula);
  if (material == std::end(materials)) throw std::invalid_argument("no attenuation table for " + std::string(formula));
  // Between points, and beyond the table's ends, the coefficient follows a power law.
  const double kev = units::ev_angstrom / wavelength / 1000;
  const auto points = material->points;
  const auto above = std::ranges::upper_bound(points.begin() + 1, points.end() - 1, kev, {}, &Point::kev);
  const Point &low = above[-1], &high = above[0];
  const double power = math::log(high.mass_attenuation / low.mass_attenuation) / math::log(high.kev / low.kev);
  return low.mass_attenuation * math::pow(kev / low.kev, power) * material->density / 10;
}

}  // namespace friedel
