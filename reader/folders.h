#pragma once

#include <vector>

#include "reader/model/notes.h"
#include "reader/series.h"

namespace friedel {

/// A sweep has at least this many frames, and test shots have at most that many.
inline constexpr std::size_t shortest_sweep = 10, most_test_shots = 4;

bool is_sweep(const Series& series);

/// The series of one folder that are to be processed together. Test shots and stills beside a sweep are left out.
/// Refuses, with a list, if the others cannot come from one experiment. To describe a folder, all are kept.
std::vector<Series> choose_from_folder(std::vector<Series> found, const Notes& notes, Purpose purpose);

}  // namespace friedel
