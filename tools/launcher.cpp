#include "tools/launcher.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "common/log.h"
#include "common/version.h"
#include "pipeline/cluster/launch.h"
#include "pipeline/cluster/placement.h"
#include "tools/arguments/command.h"
#include "tools/arguments/resource_options.h"

namespace friedel {
namespace {

std::unique_ptr<Transport> start_transport(int launched) {
  namespace fs = std::filesystem;
  const auto refusal = [&](const std::string& cause) {
    return UsageError(fmt::format("{} ranks were started, but {}. {}", launched, cause, advice_for_separate_ranks));
  };
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/friedel/friedel-mpi.so";
  if (!fs::exists(path))
    throw refusal(
        fmt::format("this build has no MPI ({} is absent). Start one, or build with Open MPI", path.string()));
  // Global, because Open MPI's plug-ins look for its symbols there.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = module != nullptr ? dlsym(module, "friedel_start_transport") : nullptr;
  if (start == nullptr) throw refusal(fmt::format("MPI cannot be loaded: {}. Start one, or install it", dlerror()));
  std::unique_ptr<Transport> transport(reinterpret_cast<Transport* (*)()>(start)());
  if (!transport) throw refusal("this MPI does not allow threads. Start one, or build with Open MPI");
  if (transport->size() != launched) {
    throw refusal(fmt::format("MPI connects only {}. Use srun --mpi=pmix, or the mpirun that Friedel was built with",
                              transport->size()));
  }
  return transport;
}

std::string description_of_job(const Command& command) {
  std::string text = version();
  for (const auto& [name, values] : command.given()) {
    if (!is_resource_option(name)) text += fmt::format("\n{} {}", name, values);
  }
  return text;
}

}  // namespace

int run_on_ranks(const Command& command, ResourceOptions& resources, const std::function<int(Ranks&)>& work) {
  const int launched = launched_ranks();
  Ranks ranks = launched > 1 ? Ranks(start_transport(launched)) : Ranks();
  if (launched <= 1) return work(ranks);
  if (ranks.rank() > 0 && log::level() == log::Level::info) log::set_level(log::Level::warning);
  return ranks.run([&] {
    ranks.require_same(description_of_job(command),
                       std::string("have different arguments or releases. ") + advice_for_separate_ranks);
    resources.share = share_node(ranks);
    return work(ranks);
  });
}

}  // namespace friedel
