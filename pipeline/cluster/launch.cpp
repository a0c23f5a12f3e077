#include "pipeline/cluster/launch.h"

#include <fmt/format.h>

#include <cstdlib>

#include "common/errors.h"

namespace friedel {

int launched_ranks() {
  if (const char* wanted = std::getenv("FRIEDEL_MPI"); wanted != nullptr && std::string_view(wanted) == "0") return 1;
  // mpirun's come first, because it may itself run in a step of Slurm's.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return std::atoi(count);
  }
  return 1;
}

void refuse_several_ranks(const std::string& command) {
  const int launched = launched_ranks();
  if (launched <= 1) return;
  throw UsageError(fmt::format("{} ranks were started, but only batch and process share work. Start {} as one. {}",
                               launched, command, advice_for_separate_ranks));
}

}  // namespace friedel
