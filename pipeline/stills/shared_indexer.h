#pragma once

#include "indexing/stills/still_indexer.h"
#include "pipeline/cluster/team.h"

namespace friedel {

/// Each member of a team indexes its share of the stills, and all get all the crystals. A still's crystals do not
/// depend on the other stills, so the result is that of one process.
class SharedIndexer final : public StillIndexer {
 public:
  /// `team` may change from one call to the next.
  SharedIndexer(Backend backend, Warnings& warnings, const Team& team)
      : StillIndexer(std::move(backend), warnings), team_(team) {}

  void index(std::span<Still> stills, const Experiment& experiment, const StillModel& model,
             int most_lattices = most_lattices_on_still) override;

 private:
  const Team& team_;
};

}  // namespace friedel
