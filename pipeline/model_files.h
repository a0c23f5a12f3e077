#pragma once

#include <memory>
#include <string>
#include <vector>

#include "writer/staged_files.h"
#include "writer/validation_files.h"

/// What `validate` shares with the jobs that take --model.
namespace friedel {

/// Throws FileError, or UsageError for too many.
std::vector<std::shared_ptr<const AtomicModel>> read_models(const std::vector<std::string>& paths);

/// All that a validation may write beside its JSON and its report.
std::vector<std::string> possible_model_files(const std::string& prefix);

/// Adds the placed model and its maps.
ValidationFiles stage_model_files(StagedFiles& files, const std::string& prefix, const Validation& validation);

}  // namespace friedel
