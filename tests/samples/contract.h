#pragma once

#include <string>
#include <vector>

#include "reader/data_set.h"

namespace friedel::sample {

/// One sound file of each format and packing, to be damaged.
std::vector<std::string> all_images();

/// Returns whether the inputs were accepted. Throws std::logic_error if they were, but make an experiment that the
/// later stages cannot rely on; and lets any exception pass that is not an Error.
bool opens_by_contract(const std::vector<std::string>& inputs, const HeaderOverrides& overrides = {},
                       Purpose purpose = Purpose::process);

}  // namespace friedel::sample
