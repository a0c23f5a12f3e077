#pragma once

#include <future>
#include <optional>
#include <vector>

#include "indexing/stills/calibration.h"
#include "pipeline/cluster/ranks.h"
#include "pipeline/stills/shared_indexer.h"
#include "pipeline/stills/still_collector.h"

namespace friedel {

/// Takes the parts of a run of stills through hit finding, indexing and integration.
///
/// A team of ranks shares the frames of a part, and several teams work on a part each. Only the calibration passes
/// from part to part, and a team hands it on before it starts on the bulk of its work. So every frame meets the
/// geometry that it meets in one process.
class StillsRun {
 public:
  StillsRun(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources, Ranks& ranks,
            StageClock& clock);

  /// On every rank, but only rank 0 gets anything. It throws UnfinishedJob if there is no crystal.
  StillsJobResult run();

 private:
  SearchedPart& part(std::size_t number);
  void search_ahead();
  void keep_picture(const SearchedPart& part, const Experiment& refined, std::span<const Still> indexed);
  /// Returns the counts of the parts that it searched.
  std::vector<FrameCounts> calibrate();
  bool recalibrate(std::size_t number);
  void take_calibration(std::size_t number);
  void hand_on_calibration(std::size_t number);
  PartResult process(std::size_t number);
  void collect_until(std::size_t number, StillCollector& collector);

  const DataSet& data_set_;
  const JobOptions& options_;
  std::string scratch_folder_;
  Ranks& ranks_;
  IndexingOptions indexing_;
  std::vector<PartRange> ranges_;
  std::vector<Share> teams_;  ///< Of each part
  Warnings warnings_;         ///< Since the last part
  Job job_;
  SharedIndexer indexer_;

  std::optional<SearchedPart> part_;
  std::size_t part_number_ = 0, calibrated_part_ = 0;
  std::optional<Calibration> calibration_;
  CalibrationSearch search_;
  /// Of this rank's first part with crystals, or else of the one with most spots.
  std::optional<Evidence> picture_;
  std::future<SearchedPart> next_part_;  ///< Last, so that it ends before the rest
};

}  // namespace friedel
