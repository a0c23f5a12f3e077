#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "reader/series.h"

namespace friedel {

/// A folder's files, or else its folders: in order, and without the hidden ones. Throws FileError.
std::vector<std::string> list_folder(const std::filesystem::path& folder, bool folders = false);

/// Opens files, and keeps what it could not open apart from what it could.
class Collector {
 public:
  void add(const std::vector<std::string>& paths);

  struct Failure {
    std::string path, message;
    bool is_fault = true;  ///< Or merely an HDF5 file of another kind
  };
  std::vector<Series> series;
  std::vector<Failure> failures;

 private:
  void attempt(const std::string& path, const std::function<void()>& open);
  void add_images(const std::vector<std::string>& group);
  void add_master(const std::string& path);
  bool repeats_a_series(const Series& master) const;

  std::set<std::string> used_;
};

}  // namespace friedel
