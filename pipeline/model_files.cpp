#include "pipeline/model_files.h"

#include <fmt/format.h>

#include "common/parallel.h"
#include "reader/atomic_model_file.h"

namespace friedel {
namespace {

/// Each keeps its structure factors until all are ranked.
constexpr std::size_t most_models = 200;

std::string model_path(const std::string& prefix, bool mmcif) { return prefix + (mmcif ? "_model.cif" : "_model.pdb"); }
std::string maps_path(const std::string& prefix) { return prefix + "_maps.mtz"; }

}  // namespace

std::vector<std::shared_ptr<const AtomicModel>> read_models(const std::vector<std::string>& paths) {
  if (paths.size() > most_models)
    throw UsageError(fmt::format("{} models are more than the {} that one run ranks", paths.size(), most_models));
  std::vector<std::shared_ptr<const AtomicModel>> models(paths.size());
  parallel_for(paths.size(), [&](std::size_t i) { models[i] = read_model(paths[i]); });
  return models;
}

std::vector<std::string> possible_model_files(const std::string& prefix) {
  return {model_path(prefix, false), model_path(prefix, true), maps_path(prefix)};
}

ValidationFiles stage_model_files(StagedFiles& files, const std::string& prefix, const Validation& validation) {
  const ValidationFiles names{.model = model_path(prefix, validation.model->is_mmcif), .maps = maps_path(prefix)};
  parallel_invoke({[&] { files.add(names.model, placed_model_file(validation)); },
                   [&] { files.add(names.maps, maps_mtz(validation)); }});
  return names;
}

}  // namespace friedel
