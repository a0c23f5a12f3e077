#pragma once

#include <string>

namespace friedel {

/// What the user is told of an exception, and the exit status that goes with it.
struct ErrorReport {
  int status = 2;
  std::string message;
};

/// Of the std::exception that is being handled.
ErrorReport current_error();

}  // namespace friedel
