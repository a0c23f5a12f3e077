#include "pipeline/output_prefix.h"

#include <filesystem>

#include "common/errors.h"
#include "writer/staged_files.h"

namespace friedel {

std::string full_prefix(const std::string& given, const std::string& usual) {
  if (given.empty()) throw UsageError("-o: the prefix is empty");
  return given.ends_with('/') ? given + usual : given;
}

std::vector<std::string> with_endings(const std::string& prefix, const std::vector<std::string>& endings) {
  std::vector<std::string> paths;
  for (const std::string& ending : endings) paths.push_back(prefix + ending);
  return paths;
}

void check_inputs_survive(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  for (const std::string& output : outputs) {
    std::error_code ignored;
    if (!std::filesystem::exists(output, ignored)) continue;
    for (const std::string& input : inputs) {
      if (std::filesystem::equivalent(input, output, ignored)) {
        throw FileError(input, "is an input, and the results would replace it. Choose another prefix with -o.");
      }
    }
  }
}

void prepare_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  for (const std::string& output : outputs) check_writable(output);
  check_inputs_survive(outputs, inputs);
}

}  // namespace friedel
