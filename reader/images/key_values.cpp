#include "reader/images/key_values.h"

#include <algorithm>

#include "reader/io/text.h"
#include "reader/model/units.h"

namespace friedel {
namespace {

/// EDF joins a unit to its number by an underscore.
std::vector<std::string_view> words_of(std::string_view value) { return text::split(value, " \t_"); }

}  // namespace

KeyValues::KeyValues(std::string_view statements) {
  for (const std::string_view statement : text::split(statements, ";\r\n{}")) {
    const std::size_t equals = statement.find('=');
    if (equals == std::string_view::npos) continue;
    values_[text::lower(text::trim(statement.substr(0, equals)))] = text::trim(statement.substr(equals + 1), " \t\"");
  }
}

std::string_view KeyValues::text(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    if (const auto found = values_.find(key); found != values_.end()) return found->second;
  }
  return {};
}

std::optional<double> KeyValues::number(std::initializer_list<std::string_view> keys) const {
  const auto words = words_of(text(keys));
  if (words.empty()) return std::nullopt;
  std::string word(words[0]);
  std::ranges::replace(word, ',', '.');
  return text::number(word);
}

std::optional<double> KeyValues::length(std::initializer_list<std::string_view> keys,
                                        std::string_view usual_unit) const {
  const auto value = number(keys);
  if (!value) return std::nullopt;
  const auto stated = units::millimetres_in(words_of(text(keys)).back());
  return *value * (stated ? *stated : units::millimetres_in(usual_unit).value());
}

std::vector<double> KeyValues::numbers(std::string_view key) const {
  std::vector<double> numbers;
  for (const std::string_view word : words_of(text(key))) {
    const auto value = text::number(word);
    if (!value) break;
    numbers.push_back(*value);
  }
  return numbers;
}

std::string_view KeyValues::key_ending_with(std::string_view suffix) const {
  const auto found = std::ranges::find_if(values_, [&](const auto& entry) { return entry.first.ends_with(suffix); });
  return found == values_.end() ? std::string_view{} : found->first;
}

}  // namespace friedel
