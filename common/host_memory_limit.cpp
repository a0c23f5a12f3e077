#include "common/host_memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace friedel {
namespace {

std::size_t limit_in(const std::string& path) {
  std::size_t bytes = 0;
  return std::ifstream(path) >> bytes ? bytes : std::numeric_limits<std::size_t>::max();
}

}  // namespace

// A batch system sets its limit on some ancestor of the job's control group.
std::size_t host_memory_limit() {
  std::size_t limit = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (std::string group = line.substr(line.rfind(':') + 1) + "/"; !group.empty();) {
      group.erase(group.rfind('/') == std::string::npos ? 0 : group.rfind('/'));
      limit = std::min(limit, limit_in(unified ? "/sys/fs/cgroup" + group + "/memory.max"
                                               : "/sys/fs/cgroup/memory" + group + "/memory.limit_in_bytes"));
    }
  }
  return limit;
}

}  // namespace friedel
