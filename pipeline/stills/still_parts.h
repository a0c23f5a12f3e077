#pragma once

#include <span>
#include <vector>

#include "common/model/integration_counts.h"
#include "common/model/still.h"
#include "pipeline/passes/search.h"
#include "report/evidence.h"

namespace friedel {

/// Consecutive frames of one series of stills.
struct PartRange {
  int sweep = 0, first_frame = 0, frame_count = 0;
};

/// Of nearly equal sizes within each series.
std::vector<PartRange> split_into_parts(const DataSet& data_set, int most_frames);

/// The header of a part's series, with the part as its scan.
Experiment experiment_of(const DataSet& data_set, PartRange range);

/// All that is kept of a part.
struct PartResult {
  std::int64_t spots = 0, hits = 0, indexed = 0, matches = 0;
  std::string spot_digest;
  std::vector<double> squared_px;  ///< Of each crystal
  std::vector<Panel> panels;       ///< As refined
  double cell_spread = 0;
  std::vector<Shot> shots;
  HostArray<Partial> partials;
  Warnings warnings;
  IntegrationCounts counts;
  FrameCounts on_frames;  ///< For the report
};

/// One part after the first pass, which sees it as a series of its own.
struct SearchedPart {
  PartRange range;
  Sweep series;
  Search search;
  std::vector<Still> hits;
};

SearchedPart search_part(const Job& job, const DataSet& data_set, PartRange range, float spot_threshold);

struct IntegratedPart {
  std::vector<Shot> shots;  ///< Their `first` counts within `partials`
  HostArray<Partial> partials;
  IntegrationCounts counts;
  MaskTable mask;
  Warnings warnings;
};

/// Reads the frames of the hits, which must all have crystals by now. Of a team, only the leader gets the shots.
IntegratedPart integrate_part(const Job& job, const SearchedPart& part, Experiment refined, const JobOptions& options);

}  // namespace friedel
