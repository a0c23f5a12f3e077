#pragma once

#include <string>

namespace friedel {

inline constexpr const char* advice_for_separate_ranks =
    "If each rank has work and outputs of its own, set FRIEDEL_MPI=0.";

/// How many processes mpirun or srun started, going by their variables.
int launched_ranks();

/// Throws UsageError if there are several, which would all do the same work and write the same files.
void refuse_several_ranks(const std::string& command);

}  // namespace friedel
