#pragma once

#include <vector>

#include "pipeline/passes/search.h"
#include "report/evidence.h"

/// From a data set's frames to its crystals.
namespace friedel {

/// The lists have an entry for each sweep.
struct IndexedDataSet {
  DataSet data_set;
  std::vector<Frames> frames;
  std::vector<Wedges> wedges;  ///< That were searched
  std::vector<SweepSpots> searched;
  std::vector<std::shared_ptr<const Survey>> surveys;  ///< Null for those that there is no room for
  IndexingResult indexing;
  Warnings warnings;

  /// The one that was kept, or the same again.
  std::shared_ptr<const Survey> survey(const Job& job, std::size_t sweep, Warnings& of_job) const;
};

enum class Extent { wedges, all_frames };

/// Searches all frames after all if wedges do not suffice, and cuts sweeps in which the crystal slipped. Throws
/// UnfinishedJob for blank images or if there is no lattice.
IndexedDataSet index_data_set(const Job& job, const DataSet& data_set, const JobOptions& options, Extent extent);

/// Finds and indexes the spots on all frames of one sweep. Its geometry stays as it is.
void complete_search(const Job& job, const JobOptions& options, std::size_t sweep, IndexedDataSet& found);

Evidence evidence_of(const IndexedDataSet& found, StageClock& clock);

}  // namespace friedel
