#include "pipeline/validate_job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/log.h"
#include "common/parallel.h"
#include "pipeline/merged_file.h"
#include "pipeline/model_files.h"
#include "pipeline/results.h"
#include "scaling/resolution.h"
#include "writer/result_json.h"
#include "writer/summary.h"

namespace friedel {
namespace {

std::string checked_prefix(const ValidateOptions& options) {
  if (options.prefix.empty()) throw UsageError("-o: the prefix is empty");
  const std::string prefix = options.prefix + (options.prefix.ends_with('/') ? ValidateOptions{}.prefix : "");
  std::vector<std::string> outputs = possible_model_files(prefix), inputs = options.models;
  outputs.insert(outputs.end(), {prefix + ".json", prefix + ".html"});
  inputs.push_back(options.data);
  for (const std::string& output : outputs) check_writable(output);
  check_inputs_survive(outputs, inputs);
  return prefix;
}

void remove_beyond(double d_min, MergedData& data) {
  const scaling::InverseDSquared inverse_d_squared(data.cell);
  std::erase_if(data.reflections,
                [&](const MergedReflection& one) { return inverse_d_squared(one.hkl) * d_min * d_min > 1; });
}

}  // namespace

ValidateResult validate_files(const ValidateOptions& options, const Resources& resources, StageClock& clock) {
  if (options.models.empty()) throw UsageError("give at least one model");
  const std::string prefix = checked_prefix(options);
  MeasuredData measured;
  std::vector<std::shared_ptr<const AtomicModel>> models;
  clock.run("read", [&] {
    parallel_invoke(
        {[&] { measured = read_measured_data(options.data); }, [&] { models = read_models(options.models); }});
  });
  if (options.d_min) remove_beyond(*options.d_min, measured.data);
  log::info(fmt::format("Read {} reflections in {}, from {}", measured.data.reflections.size(),
                        measured.data.space_group, printable(measured.columns)));

  Warnings warnings;
  const Backend backend = resources.backend("validation", warnings);
  Validation validation;
  try {
    clock.run("validation", [&] { validation = validate_models(backend, measured.data, models); });
  } catch (const NoResultError& error) {
    throw NoResultError(options.data + ": " + error.what());
  }
  validation.warnings.insert(validation.warnings.end(), warnings.begin(), warnings.end());

  StagedFiles files;
  ValidationFiles names;
  clock.run("write", [&] { names = stage_model_files(files, prefix, validation); });
  names.data = options.data;
  names.columns = measured.columns;
  const std::string json = validation_json(validation, names, backend.name(), clock.timings());
  files.add(prefix + ".json", {.head = json});
  files.publish();
  return {std::move(validation), {names.maps, names.model, prefix + ".json"}};
}

std::string format_validation(const ValidateResult& result) {
  const Validation& validation = result.validation;
  return fmt::format("{}{}\nWrote {}\n", validation_text(validation), warning_lines(validation.warnings),
                     fmt::join(result.paths, ", "));
}

}  // namespace friedel
