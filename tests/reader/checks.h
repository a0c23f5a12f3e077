#pragma once

#include <catch2/catch_test_macros.hpp>
#include <string>
#include <vector>

#include "reader/data_set.h"
#include "tests/samples/images.h"
#include "tests/support/support.h"

namespace friedel::test {

/// A temporary folder of images.
class ImageFolder : public TemporaryFolder {
 public:
  /// Returns the file's path.
  std::string add(const std::string& name, const std::string& content) const;
  /// CBF files name_0001.cbf and so on, whose frame n holds counts(n) and starts at 10° + (n - 1) step.
  void add_series(const std::string& name, const std::vector<int>& numbers, double step = 0.5) const;
  DataSet open(const HeaderOverrides& overrides = {}) const { return open_data_set({path().string()}, overrides); }
};

std::vector<int> from_to(int first, int last);

/// The message of the Error that opening throws, whose status must be 2.
std::string refusal(const std::vector<std::string>& inputs, const HeaderOverrides& overrides = {});
/// The messages of all warnings with this code, one on each line.
std::string warnings_of(const DataSet& data, const std::string& code);
bool has(const std::string& text, const std::string& part);

bool near(double a, double b, double tolerance = 1e-6);
bool near(Vec3 a, Vec3 b, double tolerance = 1e-6);
bool near(PixelPosition a, PixelPosition b, double tolerance = 1e-6);

/// Checks for the experiment that the samples describe.
void check_sample_geometry(const Sweep& sweep);
/// The same, for the samples with a swung-out detector and two axes.
void check_swung_geometry(const Sweep& sweep);

}  // namespace friedel::test
