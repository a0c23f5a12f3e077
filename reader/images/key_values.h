#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace friedel {

/// The "KEY = value;" statements of an SMV or EDF header. Keys are looked up in lower case. Of a key that is
/// repeated the last counts, because beamline software appends its corrections.
class KeyValues {
 public:
  explicit KeyValues(std::string_view statements);

  /// Of the first of these keys that the header has; empty if it has none.
  std::string_view text(std::initializer_list<std::string_view> keys) const;
  std::string_view text(std::string_view key) const { return text({key}); }
  /// The first word of that. A comma in it is a decimal comma.
  std::optional<double> number(std::initializer_list<std::string_view> keys) const;
  std::optional<double> number(std::string_view key) const { return number({key}); }
  /// In mm, by the unit that follows the number, or else by `usual_unit`.
  std::optional<double> length(std::initializer_list<std::string_view> keys, std::string_view usual_unit) const;
  /// The words up to the first that is no number.
  std::vector<double> numbers(std::string_view key) const;
  /// Empty if no key ends so.
  std::string_view key_ending_with(std::string_view suffix) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace friedel
