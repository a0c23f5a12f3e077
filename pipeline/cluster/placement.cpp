#include "pipeline/cluster/placement.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "pipeline/cluster/packing.h"

namespace friedel {

void members(auto& visit, Placement& x) { visit(x.host, x.cores, x.gpus); }

namespace {

Placement own_placement() {
  const char* gpus = std::getenv("CUDA_VISIBLE_DEVICES");
  Placement placement{host_name(), {}, gpus != nullptr ? gpus : "all"};
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return placement;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) placement.cores.push_back(core);
  }
  return placement;
}

bool have_common_core(const Placement& a, const Placement& b) {
  return std::ranges::any_of(a.cores, [&](int core) { return std::ranges::binary_search(b.cores, core); });
}

}  // namespace

std::vector<NodeShare> share_nodes(const std::vector<Placement>& placements) {
  std::vector<NodeShare> shares;
  for (const Placement& own : placements) {
    NodeShare& share = shares.emplace_back();
    int on_cores = 1;
    for (const Placement& other : placements) {
      if (&other == &own || other.host != own.host) continue;
      ++share.on_host;
      if (have_common_core(own, other)) ++on_cores;
      if (other.gpus != own.gpus) continue;
      ++share.on_gpus;
      if (&other < &own) ++share.place_on_gpus;
    }
    if (on_cores > 1) share.threads = (static_cast<int>(own.cores.size()) + on_cores - 1) / on_cores;
  }
  return shares;
}

NodeShare share_node(Ranks& ranks) {
  if (ranks.rank() > 0) {
    ranks.send(0, Topic::placement, pack(own_placement()));
    return unpack<NodeShare>(ranks.receive(0, Topic::placement));
  }
  std::vector<Placement> placements{own_placement()};
  for (int other = 1; other < ranks.size(); ++other)
    placements.push_back(unpack<Placement>(ranks.receive(other, Topic::placement)));
  const std::vector<NodeShare> shares = share_nodes(placements);
  for (int other = 1; other < ranks.size(); ++other) ranks.send(other, Topic::placement, pack(shares[other]));
  return shares[0];
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace friedel
