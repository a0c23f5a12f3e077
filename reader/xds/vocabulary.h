#pragma once

#include <optional>
#include <string_view>

namespace friedel::xds {

/// A keyword of XDS.INP that Friedel takes.
struct Usage {
  std::string_view name;
  int numbers = 1;  ///< 0 for a text
  bool repeats = false;
};

/// Null for a keyword that is not taken. Names are in upper case, without the "=".
const Usage* find_usage(std::string_view name);

/// Whether XDS knows a keyword that Friedel does not take.
bool is_known_to_xds(std::string_view name);

/// The keyword, among those taken, that an unknown name is a slip or an abbreviation of.
std::optional<std::string_view> likely_meant(std::string_view name);

}  // namespace friedel::xds
