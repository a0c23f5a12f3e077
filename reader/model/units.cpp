#include "reader/model/units.h"

#include <algorithm>
#include <span>
#include <string>

#include "common/math/elementary.h"
#include "reader/io/text.h"

namespace friedel::units {
namespace {

struct Unit {
  std::string_view spellings;
  double size;
};

constexpr Unit lengths[] = {{"m meter metre", 1e3},
                            {"cm centimeter centimetre", 10},
                            {"mm millimeter millimetre", 1},
                            {"um µm μm micron micrometer micrometre", 1e-3},
                            {"nm nanometer nanometre", 1e-6},
                            {"a å Å Å ang angstrom angstroem ångström Ångström", 1e-7},
                            {"pm", 1e-9}};
constexpr Unit angles[] = {{"deg degree °", 1}, {"rad radian", math::degrees(1)}, {"mrad", math::degrees(1e-3)}};
constexpr Unit energies[] = {{"ev", 1}, {"kev", 1e3}};

std::optional<double> size_of(std::string_view unit, std::span<const Unit> known) {
  std::string name = text::lower(text::trim(text::trim(unit), "."));
  if (name.size() > 3 && name.ends_with('s')) name.pop_back();
  for (const Unit& candidate : known) {
    if (std::ranges::count(text::split(candidate.spellings), name) > 0) return candidate.size;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> millimetres_in(std::string_view unit) { return size_of(unit, lengths); }
std::optional<double> degrees_in(std::string_view unit) { return size_of(unit, angles); }

std::optional<double> wavelength_of(double value, std::string_view unit) {
  if (const auto millimetres = millimetres_in(unit)) return value * (*millimetres / 1e-7);
  if (const auto ev = size_of(unit, energies); ev && value > 0) return ev_angstrom / (value * *ev);
  return std::nullopt;
}

}  // namespace friedel::units
