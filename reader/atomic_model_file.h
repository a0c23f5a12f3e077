#pragma once

#include <memory>
#include <string>

#include "common/model/atomic_model.h"

namespace friedel {

/// A PDB or mmCIF file, perhaps compressed. Throws FileError.
std::shared_ptr<const AtomicModel> read_model(const std::string& path);

}  // namespace friedel
