#pragma once

#include <friedel/friedel.h>

#include "writer/file_content.h"

namespace friedel {

api::Reflections reflections_of(const FileContent& mtz);

}  // namespace friedel
