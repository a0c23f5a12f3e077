#include "pipeline/merge_job.h"

#include <fmt/format.h>

#include "common/log.h"
#include "common/md5.h"
#include "reader/reflections/unmerged_files.h"

namespace friedel {
namespace {

SweepSummary summarise(const std::string& name, const Experiment& sweep) {
  SweepSummary summary{.name = name, .frames = sweep.scan.frame_count};
  if (!sweep.detector.panels.empty()) {
    summary.beam_centre = sweep.beam_centre();
    summary.distance = sweep.distance();
  }
  if (sweep.crystal && sweep.crystal->mosaicity > 0) summary.mosaicity = sweep.crystal->mosaicity;
  return summary;
}

}  // namespace

MergeResult merge_files(const std::vector<std::string>& paths, const ReductionOptions& options,
                        const Resources& resources, StageClock& clock) {
  UnmergedFiles files;
  RunReport report;
  clock.run("read", [&] {
    files = read_unmerged_files(paths);
    report.digests.emplace_back("read", content_digest(std::as_bytes(std::span(files.data.observations))));
  });
  const std::vector<Experiment>& sweeps = files.data.sweeps;
  log::info(fmt::format("Read {} observations in {} sweep{}", files.data.observations.size(), sweeps.size(),
                        sweeps.size() == 1 ? "" : "s"));
  for (std::size_t i = 0; i < sweeps.size(); ++i) report.sweeps.push_back(summarise(files.sweep_names[i], sweeps[i]));
  report.warnings = std::move(files.warnings);
  const Backend backend = resources.backend();
  report.device = backend.name();
  return {reduce(backend, std::move(files.data), options, clock), std::move(report)};
}

}  // namespace friedel
