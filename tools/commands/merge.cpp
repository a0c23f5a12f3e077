#include <fmt/format.h>

#include <memory>

#include "pipeline/resources.h"
#include "tools/arguments/merge_options.h"

namespace friedel {
namespace {

std::function<int()> define_merge(Command& command) {
  const auto arguments = std::make_shared<MergeArguments>();
  add_merge_options(command, *arguments);
  return [arguments] {
    prefer_quick_start();
    const ProcessResult result = run_merge(*arguments);
    fmt::print("{}", format_results(result.reduction, result.report, result.written));
    return 0;
  };
}

const CommandRegistration merge_registration(30, "merge",
                                             "Find the symmetry of integrated intensities, scale and merge them",
                                             define_merge);

}  // namespace
}  // namespace friedel
