#include "tools/completion.h"

#include <fmt/format.h>

#include <memory>

namespace friedel {
namespace {

std::function<int()> define_completion(Command& command) {
  const auto shell = std::make_shared<std::string>();
  command.input("SHELL", *shell, "bash, zsh or fish");
  return [shell] {
    fmt::print("{}", completion_script(*shell, describe_commands()));
    return 0;
  };
}

const CommandRegistration completion_registration(200, "completion",
                                                  "Print the script with which a shell completes commands",
                                                  define_completion);

}  // namespace
}  // namespace friedel
