#include "tools/completion.h"

#include <fmt/format.h>

#include <memory>

namespace friedel {
namespace {

std::function<int()> define(Command& command) {
  const auto shell = std::make_shared<std::string>();
  command.input("SHELL", *shell, "bash, zsh or fish");
  return [shell] {
    fmt::print("{}", completion_script(*shell, describe_commands()));
    return 0;
  };
}

const CommandRegistration registration(200, "completion", "Print the script with which a shell completes commands",
                                       define);

}  // namespace
}  // namespace friedel
