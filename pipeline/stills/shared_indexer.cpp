#include "pipeline/stills/shared_indexer.h"

namespace friedel {

void members(auto& visit, StillCrystal& x) { visit(x.basis, x.scatter, x.matches, x.squared_px, x.evidence); }

void SharedIndexer::index(std::span<Still> stills, const Experiment& experiment, const StillModel& model,
                          int most_lattices) {
  const Share share = team_.share_of(static_cast<int>(stills.size()));
  const std::span<Still> own = stills.subspan(share.first, share.count);
  StillIndexer::index(own, experiment, model, most_lattices);
  std::vector<std::vector<StillCrystal>> crystals;
  for (Still& still : own) crystals.push_back(std::move(still.crystals));
  crystals = team_.join(std::move(crystals));
  for (std::size_t i = 0; i < stills.size(); ++i) stills[i].crystals = std::move(crystals[i]);
}

}  // namespace friedel
