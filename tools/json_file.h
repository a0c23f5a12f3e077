#pragma once

#include <string>

#include "common/errors.h"
#include "common/settings_file.h"
#include "writer/json.h"

namespace friedel {

/// What `interpret` makes of a file of format_version 1. Its faults, and `interpret`'s UsageErrors, become FileErrors.
template <class Interpret>
auto read_json_file(const std::string& path, const Interpret& interpret) {
  constexpr std::size_t largest_file = std::size_t{64} << 20;
  constexpr int deepest = 32;
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    return depth <= deepest ? true : throw UsageError("is nested too deeply");
  };
  try {
    const Json json = Json::parse(read_json_settings(path, largest_file), limit_depth, true, true);
    if (!json.is_object()) throw UsageError("does not hold a JSON object");
    if (json.value("format_version", 1) != 1) throw UsageError("this release reads format_version 1 only");
    return interpret(json);
  } catch (const Json::exception& error) {
    const std::string message = error.what();
    throw FileError(path, message.substr(message.find("] ") + 2));
  } catch (const UsageError& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace friedel
