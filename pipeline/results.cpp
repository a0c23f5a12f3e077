#include "pipeline/results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "common/errors.h"
#include "common/parallel.h"
#include "pipeline/command_line.h"
#include "pipeline/failed_run.h"
#include "pipeline/model_files.h"
#include "pipeline/output_prefix.h"
#include "report/ispyb.h"
#include "report/judge.h"
#include "report/report.h"
#include "report/result_json.h"
#include "report/summary.h"
#include "scaling/wavelengths.h"
#include "writer/dials/dials_files.h"
#include "writer/reflections/integrated_mtz.h"
#include "writer/reflections/reflection_files.h"
#include "writer/reflections/reflections_hdf5.h"
#include "writer/staged_files.h"

namespace friedel {
namespace {

std::string wavelength_ending(std::size_t number) { return number == 0 ? "" : fmt::format("_w{}", number + 1); }

struct OutputPaths {
  explicit OutputPaths(const std::string& given) : prefix(full_prefix(given, OutputOptions{}.prefix)) {}

  /// An XDS file has one geometry, so several sweeps get a file each.
  std::string xds(std::size_t sweep, std::size_t sweeps) const {
    return sweeps == 1 ? prefix + "_XDS_ASCII.HKL" : fmt::format("{}_{}_XDS_ASCII.HKL", prefix, sweep + 1);
  }
  /// The names of a wavelength, from 0.
  OutputPaths of_wavelength(std::size_t number) const { return OutputPaths(prefix + wavelength_ending(number)); }

  /// Those that each wavelength has.
  std::vector<std::string> of_reflections(const OutputOptions& options) const {
    std::vector<std::string> paths{mtz, unmerged_mtz, hkl};
    if (options.cif) paths.push_back(cif);
    if (options.h5) paths.push_back(h5);
    if (options.shelx) paths.insert(paths.end(), {sca, ins, core_cif});
    return paths;
  }

  std::vector<std::string> all(const OutputOptions& options, std::size_t sweeps) const {
    std::vector<std::string> paths{mtz, unmerged_mtz, hkl, json, html};
    if (options.cif) paths.push_back(cif);
    if (options.ispyb) paths.push_back(ispyb);
    if (options.stream) paths.push_back(stream);
    if (options.dials) paths.insert(paths.end(), {expt, refl});
    if (options.h5) paths.push_back(h5);
    if (options.shelx) paths.insert(paths.end(), {sca, ins, core_cif});
    for (std::size_t sweep = 0; options.xds && sweep < sweeps; ++sweep) paths.push_back(xds(sweep, sweeps));
    return paths;
  }

  std::string prefix;
  std::string mtz = prefix + ".mtz", unmerged_mtz = prefix + "_unmerged.mtz", hkl = prefix + ".hkl";
  std::string html = prefix + ".html", ispyb = prefix + "_ispyb.xml";
  std::string json = prefix + ".json", cif = prefix + ".cif", stream = prefix + ".stream";
  std::string expt = prefix + ".expt", refl = prefix + ".refl", h5 = prefix + ".h5";
  std::string sca = prefix + ".sca", ins = prefix + ".ins", core_cif = prefix + "_core.cif";
  std::string integrated_mtz = prefix + "_integrated.mtz", aniso_mtz = prefix + "_aniso.mtz";
};

RunReport with_all_warnings(RunReport report, const Reduction& reduction, const Warnings& of_files) {
  add_each_once(report.warnings, reduction.warnings);
  add_each_once(report.warnings, of_files);
  return report;
}

void stage_integration(StagedFiles& files, const std::string& path, const IntegratedRows& made, const InputFacts& input,
                       const Labels& labels) {
  IntegrationRecord record = made.record;
  record.provenance = input.provenance;
  record.provenance.labels = labels;
  record.stated = input.stated;
  files.add(path, integrated_mtz_covers(record, made.rows.bytes()), made.rows.bytes());
}

using WritingTasks = std::vector<std::function<void()>>;

/// The files of one wavelength. `own` has no other's sweeps.
void add_reflection_tasks(const OutputOptions& options, const OutputPaths& paths, const Reduction& own,
                          const Provenance& provenance, StagedFiles& files, ReflectionMd5s& md5, WritingTasks& tasks) {
  // SHELXL would refine against the noise beyond the limit, which programs for macromolecules know to cut.
  const double hkl_limit =
      own.small_molecule && own.d_min_source != "detector" && own.d_min_source != "option" ? own.d_min : 0;
  // Its md5 takes longest, so it is planned before any task competes for the cores.
  tasks.emplace_back([&, paths, plan = plan_unmerged_mtz(own.unmerged, provenance)] {
    md5.unmerged_mtz = stage_with_md5(files, paths.unmerged_mtz, plan);
  });
  tasks.emplace_back(
      [&, paths, hkl_limit] { md5.hkl = stage_with_md5(files, paths.hkl, plan_shelx_hkl(own.unmerged, hkl_limit)); });
  tasks.emplace_back(
      [&, paths, provenance] { md5.mtz = stage_with_md5(files, paths.mtz, plan_merged_mtz(own.merged, provenance)); });
  if (own.anisotropic) {
    const char* title = "Cut at the anisotropic limit, with corrected amplitudes";
    tasks.emplace_back([&files, paths, plan = plan_merged_mtz(*own.anisotropic, provenance, title)] {
      files.add(paths.aniso_mtz, content_of(plan));
    });
  }
  if (options.h5)
    tasks.emplace_back([&, paths] { files.add(paths.h5, reflections_hdf5(own, paths.h5, options.labels)); });
  if (options.cif)
    tasks.emplace_back([&, paths, provenance] { files.add(paths.cif, mmcif(own, provenance.source, options.labels)); });
  if (!options.shelx) return;
  tasks.emplace_back([&, paths] { files.add(paths.sca, scalepack_unmerged(own.unmerged)); });
  tasks.emplace_back([&, paths, provenance] {
    files.add(paths.ins, shelx_ins(own, provenance.name));
    files.add(paths.core_cif, core_cif(own, provenance));
  });
}

}  // namespace

void check_outputs(const OutputOptions& options, const std::vector<std::string>& inputs) {
  const OutputPaths paths(options.prefix);
  std::vector<std::string> outputs = paths.all(options, 1);
  outputs.push_back(paths.aniso_mtz);
  if (options.model) std::ranges::copy(possible_model_files(paths.prefix), std::back_inserter(outputs));
  prepare_outputs(outputs, inputs);
  constexpr std::size_t most_sweeps = 1000;
  if (options.xds) check_inputs_survive(paths.all(options, most_sweeps), inputs);
}

void check_integrated_output(const OutputOptions& options) {
  prepare_outputs({OutputPaths(options.prefix).integrated_mtz}, {});
}

void check_output_kinds(const OutputOptions& options, bool stills) {
  if (stills && options.xds)
    throw UsageError("--write xds needs a rotation sweep. For stills there is --write stream.");
  if (stills && options.dials)
    throw UsageError("--write dials needs a rotation sweep. For stills there is --write stream.");
  if (!stills && options.stream)
    throw UsageError("--write stream needs images of stills. For sweeps there is --write xds.");
}

InputFacts facts_of(const DataSet& data_set) {
  const Sweep& first = data_set.sweeps.front();
  return {.provenance = {data_name(first.name), first.source}, .stated = data_set.stated, .images = &data_set};
}

WrittenResults write_results(const OutputOptions& options, const Reduction& reduction, const RunReport& report,
                             StageClock& clock, const TextSource& stream, const InputFacts& input) {
  const OutputPaths paths(options.prefix);
  const std::size_t sweeps = reduction.unmerged.sweeps.size();
  std::vector<std::string> written = paths.all(options, sweeps);
  std::vector<WavelengthFiles> wavelengths(1 + reduction.other_wavelengths.size());
  const auto part_of = [&](std::size_t i) -> const Reduction& {
    return i == 0 ? reduction : reduction.other_wavelengths[i - 1];
  };
  for (std::size_t i = 1; i < wavelengths.size(); ++i)
    std::ranges::copy(paths.of_wavelength(i).of_reflections(options), std::back_inserter(written));
  for (std::size_t i = 0; i < wavelengths.size(); ++i) {
    if (part_of(i).anisotropic) written.push_back(paths.of_wavelength(i).aniso_mtz);
  }
  if (wavelengths.size() > 1 || (options.xds && sweeps > 1)) prepare_outputs(written, input.files);

  StagedFiles files;
  WritingTasks tasks;
  std::deque<Reduction> narrowed;
  for (std::size_t i = 0; i < wavelengths.size(); ++i) {
    const Reduction& part = part_of(i);
    const Reduction& own =
        part.own_sweeps.size() >= sweeps && i == 0 ? part : narrowed.emplace_back(with_own_sweeps(part));
    wavelengths[i].mtz = paths.of_wavelength(i).mtz;
    const Provenance provenance{input.provenance.name + wavelength_ending(i), input.provenance.source, options.labels};
    clock.run("write", [&] {
      add_reflection_tasks(options, paths.of_wavelength(i), own, provenance, files, wavelengths[i].md5, tasks);
    });
  }
  if (report.rows) {
    written.push_back(paths.integrated_mtz);
    tasks.emplace_back([&] { stage_integration(files, paths.integrated_mtz, *report.rows, input, options.labels); });
  }
  ValidationFiles model_files;
  if (report.validation)
    tasks.emplace_back([&] { model_files = stage_model_files(files, paths.prefix, *report.validation); });
  if (options.stream) tasks.emplace_back([&] { files.add_text(paths.stream, stream); });

  if (options.dials) {
    if (!report.integrated) throw UsageError("--write dials needs images that were integrated in this run.");
    const auto table = [&](const TextSink& sink) { dials::write_reflection_table(*report.integrated, sink); };
    tasks.emplace_back([&, table] { files.add_text(paths.refl, table); });
    tasks.emplace_back([&] { files.add(paths.expt, {.head = dials::experiment_list(*report.integrated)}); });
  }
  for (std::size_t sweep = 0; options.xds && sweep < sweeps; ++sweep) {
    const auto holds = [&](const Reduction& part) { return std::ranges::count(part.own_sweeps, sweep) > 0; };
    const auto other = std::ranges::find_if(reduction.other_wavelengths, holds);
    const UnmergedData* unmerged = other == reduction.other_wavelengths.end() ? &reduction.unmerged : &other->unmerged;
    tasks.emplace_back([&, sweep, unmerged] { files.add(paths.xds(sweep, sweeps), xds_ascii(*unmerged, sweep)); });
  }
  const char* kind = report.stills ? "stills" : !report.sweeps.empty() && report.sweeps[0].spots ? "sweeps" : "merge";
  ReportSource page{.kind = kind, .prefix = paths.prefix, .command = command_line()};
  tasks.emplace_back([&] { clock.run("report", [&] { page.figures_json = reduction_figures(reduction, report); }); });
  clock.run("write", [&] { parallel_invoke(tasks); });

  if (report.validation) written.insert(written.end(), {model_files.maps, model_files.model});
  const Warnings earlier = warn_of_earlier_results(paths.prefix, written, input.files);
  RunReport whole = with_all_warnings(report, reduction, earlier);
  whole.labels = options.labels;
  page.result_json = result_json(reduction, whole, wavelengths, clock.timings(), model_files);
  if (options.ispyb)
    files.add(paths.ispyb, {.head = ispyb_xml(reduction, whole, {page.command, written, input.images})});
  files.add(paths.json, {.head = page.result_json});
  clock.run("report", [&] { files.add(paths.html, {.head = report_html(page)}); });
  const TraceRange range("publish");
  files.publish();
  forget_failure(paths.prefix);

  return {written, wavelengths[0].md5, std::move(page.result_json), earlier, input.provenance.name};
}

void write_failure(const OutputOptions& options, const NoResultError& error, const Evidence& evidence,
                   const Warnings& warnings, StageClock& clock) {
  const OutputPaths paths(options.prefix);
  report_failure(error, paths.prefix, paths.all(options, 1), evidence, warnings, clock, options.labels);
}

std::string format_results(const Reduction& reduction, const RunReport& report, const WrittenResults& written) {
  const RunReport whole = with_all_warnings(report, reduction, written.warnings);
  return fmt::format("{}\nWrote {}\n{}", summary_text(reduction, whole), fmt::join(written.paths, ", "),
                     verdict_text(judge_reduction(reduction, whole)));
}

}  // namespace friedel
