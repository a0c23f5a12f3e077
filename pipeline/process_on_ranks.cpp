#include "pipeline/process_on_ranks.h"

#include <fmt/format.h>

#include "common/log.h"
#include "pipeline/cluster/ranks.h"
#include "pipeline/stills/stills_job.h"

namespace friedel {

std::optional<ProcessResult> process_on_ranks(const DataSet& data_set, ProcessOptions options,
                                              const Resources& resources, Ranks& ranks, StageClock& clock) {
  const bool stills = holds_stills(data_set);
  std::string outline = stills ? "stills" : "sweeps";
  for (const Sweep& sweep : data_set.sweeps) outline += fmt::format(" {}", sweep.experiment.scan.frame_count);
  ranks.require_same(outline,
                     "see different images. Wait until all are written, on a file system that all nodes share.");

  if (ranks.rank() > 0) {
    options.job.reduction = with_stated_settings(std::move(options.job.reduction), data_set.stated);
    if (stills) help_with_stills(data_set, {.common = options.job, .ranks = &ranks}, resources);
    return std::nullopt;
  }
  if (!stills && ranks.size() > 1) {
    log::warning(fmt::format("only stills are shared out, so {} of {} ranks stay idle. friedel batch shares out sweeps",
                             ranks.size() - 1, ranks.size()));
    resources.take_all_cores();
  }
  options.ranks = &ranks;
  return process_data_set(data_set, options, resources, clock);
}

}  // namespace friedel
