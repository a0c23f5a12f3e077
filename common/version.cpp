#include "common/version.h"

namespace friedel {

const char* version() { return FRIEDEL_VERSION; }

}  // namespace friedel
