#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/errors.h"
#include "reader/model/notes.h"

namespace friedel::xds {

/// One KEYWORD= with the right count of numbers.
struct Keyword {
  std::string name;  ///< In upper case, without the "="
  int line = 0;
  std::string text;
  std::vector<double> numbers;
};

/// The keywords of an XDS.INP that Friedel takes. Of one that cannot repeat, the last counts.
class Keywords {
 public:
  /// Throws FileError, with the line, for what is malformed or misspelt. `notes` gets what is ignored.
  Keywords(std::string path, const Notes& notes);

  const std::string& path() const { return path_; }
  const std::vector<Keyword>& in_order() const { return taken_; }
  std::vector<Keyword> all(std::string_view name) const;
  /// Null if it is absent.
  const Keyword* find(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;

  /// Refuses a keyword's value. `cause` continues "NAME= value".
  FileError error(const Keyword& keyword, const std::string& cause) const;
  /// The keyword's numbers, which must be whole, and far from overflowing.
  std::vector<int> integers(const Keyword& keyword) const;

 private:
  FileError error_in_line(int line, const std::string& cause) const;
  std::vector<Keyword> split_line(std::string_view line, int number) const;
  std::vector<double> read_numbers(const Keyword& keyword, std::size_t count) const;
  void take(Keyword keyword, const Notes& notes);
  void pass_over(const Keyword& keyword);

  std::string path_;
  std::vector<Keyword> taken_;
  std::vector<std::string> ignored_;
};

}  // namespace friedel::xds
