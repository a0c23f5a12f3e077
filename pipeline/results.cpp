#include "pipeline/results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/errors.h"
#include "common/md5.h"
#include "common/parallel.h"
#include "pipeline/command_line.h"
#include "pipeline/failed_run.h"
#include "pipeline/model_files.h"
#include "pipeline/output_prefix.h"
#include "writer/dials/dials_files.h"
#include "writer/reflections/reflection_files.h"
#include "writer/reflections/reflections_hdf5.h"
#include "writer/report/judge.h"
#include "writer/report/report.h"
#include "writer/result_json.h"
#include "writer/staged_files.h"
#include "writer/summary.h"

namespace friedel {
namespace {

struct OutputPaths {
  explicit OutputPaths(const std::string& given) : prefix(full_prefix(given, OutputOptions{}.prefix)) {}

  /// An XDS file has one geometry, so several sweeps get a file each.
  std::string xds(std::size_t sweep, std::size_t sweeps) const {
    return sweeps == 1 ? prefix + "_XDS_ASCII.HKL" : fmt::format("{}_{}_XDS_ASCII.HKL", prefix, sweep + 1);
  }
  std::vector<std::string> all(const OutputOptions& options, std::size_t sweeps) const {
    std::vector<std::string> paths{mtz, unmerged_mtz, hkl, json, html};
    if (options.cif) paths.push_back(cif);
    if (options.stream) paths.push_back(stream);
    if (options.dials) paths.insert(paths.end(), {expt, refl});
    if (options.h5) paths.push_back(h5);
    for (std::size_t sweep = 0; options.xds && sweep < sweeps; ++sweep) paths.push_back(xds(sweep, sweeps));
    return paths;
  }

  std::string prefix;
  std::string mtz = prefix + ".mtz", unmerged_mtz = prefix + "_unmerged.mtz", hkl = prefix + ".hkl";
  std::string html = prefix + ".html";
  std::string json = prefix + ".json", cif = prefix + ".cif", stream = prefix + ".stream";
  std::string expt = prefix + ".expt", refl = prefix + ".refl", h5 = prefix + ".h5";
};

RunReport with_all_warnings(RunReport report, const Reduction& reduction) {
  add_each_once(report.warnings, reduction.warnings);
  return report;
}

/// md5 is serial and slower than a disk's cache, so it runs beside the writing.
std::string stage_with_md5(StagedFiles& files, const std::string& path, const FileContent& content) {
  std::string md5;
  parallel_invoke({[&] { md5 = md5_hex(content.body.bytes()); }, [&] { files.add(path, content); }});
  return md5;
}

}  // namespace

void check_outputs(const OutputOptions& options, const std::vector<std::string>& inputs) {
  const OutputPaths paths(options.prefix);
  std::vector<std::string> outputs = paths.all(options, 1);
  if (options.model) std::ranges::copy(possible_model_files(paths.prefix), std::back_inserter(outputs));
  prepare_outputs(outputs, inputs);
  constexpr std::size_t most_sweeps = 1000;
  if (options.xds) check_inputs_survive(paths.all(options, most_sweeps), inputs);
}

void check_output_kinds(const OutputOptions& options, bool stills) {
  if (stills && options.xds)
    throw UsageError("--write xds needs a rotation sweep. For stills there is --write stream.");
  if (stills && options.dials)
    throw UsageError("--write dials needs a rotation sweep. For stills there is --write stream.");
  if (!stills && options.stream)
    throw UsageError("--write stream needs images of stills. For sweeps there is --write xds.");
}

WrittenResults write_results(const OutputOptions& options, const Reduction& reduction, const RunReport& report,
                             StageClock& clock, const TextSource& stream) {
  const OutputPaths paths(options.prefix);
  const UnmergedData& unmerged = reduction.unmerged;
  ReflectionMd5s md5;
  StagedFiles files;
  std::vector<std::function<void()>> tasks{
      [&] { md5.unmerged_mtz = stage_with_md5(files, paths.unmerged_mtz, unmerged_mtz(unmerged)); },
      [&] { md5.hkl = stage_with_md5(files, paths.hkl, shelx_hkl(unmerged)); },
      [&] { md5.mtz = stage_with_md5(files, paths.mtz, merged_mtz(reduction.merged)); }};
  ValidationFiles model_files;
  if (reduction.validation)
    tasks.emplace_back([&] { model_files = stage_model_files(files, paths.prefix, *reduction.validation); });
  if (options.stream) tasks.emplace_back([&] { files.add_text(paths.stream, stream); });
  if (options.h5) tasks.emplace_back([&] { files.add(paths.h5, reflections_hdf5(reduction, paths.h5)); });
  if (options.dials) {
    if (!report.integrated) throw UsageError("--write dials needs images that were integrated in this run.");
    const auto table = [&](const TextSink& sink) { dials::write_reflection_table(*report.integrated, sink); };
    tasks.emplace_back([&, table] { files.add_text(paths.refl, table); });
    tasks.emplace_back([&] { files.add(paths.expt, {.head = dials::experiment_list(*report.integrated)}); });
  }
  if (options.cif) tasks.emplace_back([&] { files.add(paths.cif, mmcif(reduction)); });
  for (std::size_t sweep = 0; options.xds && sweep < unmerged.sweeps.size(); ++sweep) {
    tasks.emplace_back([&, sweep] { files.add(paths.xds(sweep, unmerged.sweeps.size()), xds_ascii(unmerged, sweep)); });
  }
  const char* kind = report.stills ? "stills" : !report.sweeps.empty() && report.sweeps[0].spots ? "sweeps" : "merge";
  ReportSource page{.kind = kind, .prefix = paths.prefix, .command = command_line()};
  tasks.emplace_back([&] { clock.run("report", [&] { page.figures_json = reduction_figures(reduction, report); }); });
  clock.run("write", [&] { parallel_invoke(tasks); });

  page.result_json = result_json(reduction, with_all_warnings(report, reduction), md5, clock.timings(), model_files);
  files.add(paths.json, {.head = page.result_json});
  clock.run("report", [&] { files.add(paths.html, {.head = report_html(page)}); });
  const TraceRange range("publish");
  files.publish();
  forget_failure(paths.prefix);
  std::vector<std::string> written = paths.all(options, unmerged.sweeps.size());
  if (reduction.validation) written.insert(written.end(), {model_files.maps, model_files.model});
  return {written, md5, std::move(page.result_json)};
}

void write_failure(const OutputOptions& options, const NoResultError& error, const Evidence& evidence,
                   const Warnings& warnings, StageClock& clock) {
  const OutputPaths paths(options.prefix);
  report_failure(error, paths.prefix, paths.all(options, 1), evidence, warnings, clock);
}

std::string format_results(const Reduction& reduction, const RunReport& report, const WrittenResults& written) {
  const RunReport whole = with_all_warnings(report, reduction);
  return fmt::format("{}\nWrote {}\n{}", summary_text(reduction, whole), fmt::join(written.paths, ", "),
                     verdict_text(judge_reduction(reduction, whole)));
}

}  // namespace friedel
