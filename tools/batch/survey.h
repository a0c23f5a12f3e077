#pragma once

#include <string>
#include <vector>

#include "tools/batch/task.h"

namespace friedel::batch {

/// The data sets of a survey, each with what an earlier batch has finished of it. Throws FileError.
std::vector<Entry> run_survey(const Survey& survey, const Options& options);

/// What `friedel process` would be given for it.
std::vector<std::string> inputs_of(const Entry& entry, const Options& options);

}  // namespace friedel::batch
