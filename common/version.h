#pragma once

namespace friedel {

const char* version();

}  // namespace friedel
