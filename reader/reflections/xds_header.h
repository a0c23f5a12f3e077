#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/experiment.h"

namespace friedel::reflections {

/// Takes the number at the start of `text`, after any blanks. Fortran's columns may touch, as in "1.5-2.5".
std::optional<double> take_number(std::string_view& text);

/// The lines of XDS_ASCII.HKL or INTEGRATE.HKL up to !END_OF_HEADER. Keys are in lower case, without the "=".
/// XSCALE numbers its data sets from 1, and may state a key for each. Throws CorruptDataError.
class XdsHeader {
 public:
  explicit XdsHeader(std::string_view content);

  /// In bytes.
  std::size_t size() const { return size_; }
  bool is_from_integrate() const { return from_integrate_; }
  bool is_merged() const { return merged_; }
  /// Empty unless the key has at least `count` numbers.
  std::vector<double> numbers(const std::string& key, std::size_t count, int data_set = 0) const;
  std::optional<double> number(const std::string& key, int data_set = 0) const;
  /// The place from 0 of an item in each record, or -1. INTEGRATE's XCAL is "xd", and so on.
  int item(const std::string& name) const;

  /// All but the scan's range of frames, in the imgCIF frame. The scan starts where ZD is 0.
  Experiment experiment(int data_set) const;

 private:
  void read_line(std::string_view line);
  std::optional<Vec3> vector(const std::string& key, int data_set) const;

  std::map<std::pair<int, std::string>, std::vector<double>> values_;
  std::size_t size_ = 0;
  bool from_integrate_ = false, merged_ = false;
};

}  // namespace friedel::reflections
