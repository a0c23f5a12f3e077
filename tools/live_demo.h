#pragma once

#include <string>

#include "pipeline/resources.h"

namespace friedel {

/// Runs `serve` on `data_folder`, prints the dashboard's address, and has `replay` send it `images` several times.
/// Returns the exit status, after Ctrl-C or a failure of either. Both have ended by then.
int run_live_demo(const std::string& images, const std::string& data_folder, const ResourceOptions& resources);

}  // namespace friedel
