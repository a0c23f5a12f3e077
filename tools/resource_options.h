#pragma once

#include "pipeline/resources.h"
#include "tools/command.h"

namespace friedel {

/// --device, --workers and --memory.
void add_resource_options(Command& command, ResourceOptions& options);

}  // namespace friedel
