#include "tools/regression/battery.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "tools/json_file.h"

namespace friedel {
namespace {

std::vector<std::string> words(const Json& list, const std::string& key) {
  if (!list.is_array()) throw UsageError(fmt::format("\"{}\" must be a list, such as [\"a\", \"b\"]", key));
  std::vector<std::string> found;
  for (const Json& word : list) found.push_back(word.is_number() ? word.dump() : word.get<std::string>());
  return found;
}

bool is_plain_name(const std::string& name) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !name.empty() && name.size() <= 100 && name[0] != '.' && std::ranges::all_of(name, plain);
}

BatteryCase interpret_case(const Json& json) {
  BatteryCase found;
  for (const auto& [key, value] : json.items()) {
    if (key == "name") {
      found.name = value;
    } else if (key == "command") {
      found.command = value;
    } else if (key == "inputs") {
      found.inputs = words(value, key);
    } else if (key == "options") {
      found.options = words(value, key);
    } else if (key == "simulate") {
      found.simulation = simulator::parse_case(value.dump());
      simulator::validate(*found.simulation);
    } else {
      throw UsageError(fmt::format("{} is not one of name, command, inputs, simulate and options", Json(key).dump()));
    }
  }
  if (!is_plain_name(found.name)) throw UsageError("it needs a \"name\" of letters, digits, '-', '_' and '.'");
  if (std::ranges::count(std::array{"process", "merge", "azint", "spots"}, found.command) == 0) {
    throw UsageError("\"command\" is process, merge, azint or spots");
  }
  if (found.inputs.empty() && !found.simulation) throw UsageError("it needs \"inputs\" or \"simulate\"");
  return found;
}

}  // namespace

std::vector<BatteryCase> read_battery(const std::string& path) {
  return read_json_file(path, [](const Json& json) {
    if (!json.contains("cases") || !json["cases"].is_array() || json["cases"].empty()) {
      throw UsageError("a battery needs a list of \"cases\": see docs/regression.md");
    }
    std::vector<BatteryCase> cases;
    for (const Json& entry : json["cases"]) {
      try {
        BatteryCase next = interpret_case(entry);
        if (std::ranges::count(cases, next.name, &BatteryCase::name) > 0)
          throw UsageError("an earlier case has its name");
        cases.push_back(std::move(next));
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("case {}: {}", cases.size() + 1, error.what()));
      }
    }
    return cases;
  });
}

}  // namespace friedel
