#include "pipeline/sweep/sweep_job.h"

#include <algorithm>

#include "pipeline/integrated_file.h"
#include "pipeline/reduction.h"
#include "pipeline/sweep/sweep_measurement.h"

namespace friedel {

bool are_screening_images(std::span<const Experiment> sweeps) {
  // Beamlines screen with one to four shots of up to 2°, which may be cut into several frames.
  constexpr double widest = 2.01;
  constexpr std::size_t most = 6;
  return sweeps.size() <= most && std::ranges::all_of(sweeps, [&](const Experiment& sweep) {
           return sweep.scan.step > 0 && sweep.scan.step * sweep.scan.frame_count <= widest;
         });
}

JobResult process_sweeps(const DataSet& data_set, const JobOptions& options, const Resources& resources,
                         StageClock& clock) {
  auto [found, models, integrated] = measure_sweeps({resources, options.progress, clock}, data_set, options);
  auto& [data, report, remains, plain, seconds] = integrated;
  const Backend backend = resources.backend("scaling", report.warnings);
  report.device = backend.name();
  if (data.cells.size() == 1 && are_screening_images(data.sweeps)) {
    report.warnings.push_back(
        {Finding::screening_images, "these are screening images: `friedel strategy` plans a sweep from them"});
  }
  if (options.keep_integration)
    report.kept = keep_sweeps(found.data_set, found.searched, found.indexing, models, std::move(remains));

  report.rows = format_integration(data, seconds, report);
  UnmergedData unscaled = options.keep_integration ? data : UnmergedData{};
  try {
    auto scaled =
        scale_with_second_lattices(resources, backend, std::move(data), seconds, options.reduction, report, clock);
    JobResult result = reduce_and_validate(backend, std::move(scaled), options.reduction, report, clock);
    if (options.keep_integration)
      result.report.integrated =
          keep_integration(std::move(unscaled), plain, result.reduction, found.data_set, *report.kept);
    return result;
  } catch (const NoResultError& error) {
    throw UnfinishedJob(error, std::move(report));
  }
}

}  // namespace friedel
