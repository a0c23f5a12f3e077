#pragma once

#include "pipeline/resources.h"
#include "tools/arguments/command.h"

namespace friedel {

/// --device, --workers and --memory.
void add_resource_options(Command& command, ResourceOptions& options);

/// Whether it is one of those, --verbose or --quiet, none of which changes a result.
bool is_resource_option(const std::string& name);

DeviceChoice parse_device(const std::string& text);

/// The same options as a command line, for a child process.
std::vector<std::string> resource_arguments(const ResourceOptions& options);

}  // namespace friedel
