#pragma once

#include <string>
#include <vector>

namespace friedel {

/// An HDF5 file or a series of images, which may be a data set of its own.
struct Candidate {
  std::string title;                ///< The file, or the template of the series
  std::string stem;                 ///< A short name, which no other candidate of its folder has
  std::vector<std::string> inputs;  ///< For open_data_set
  std::vector<std::string> data_files;
  std::string left_out;  ///< Why it is no data set
};

/// Those of one folder, by their names alone. Throws FileError.
std::vector<Candidate> list_candidates(const std::string& folder);

/// Reads a few headers of each. It drops the files that belong to another candidate, and says why others are no data
/// sets. What cannot be read stays, so that processing it reports the fault.
std::vector<Candidate> examine_candidates(std::vector<Candidate> candidates);

}  // namespace friedel
