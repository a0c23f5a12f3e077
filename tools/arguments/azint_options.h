#pragma once

#include <optional>

#include "pipeline/azint_job.h"
#include "tools/arguments/command.h"

namespace friedel {

struct AzintArguments {
  AzintOptions options;
  std::optional<int> bins;
  bool no_solid_angle = false;

  /// With the defaults that depend on other options. Throws UsageError if there are too many bins.
  AzintOptions settled() const;
};

/// The bins and the corrections.
void add_azint_options(Command& command, AzintArguments& arguments);

}  // namespace friedel
