#pragma once

#include <string>
#include <vector>

/// Where a job's results go, checked before any work.
namespace friedel {

/// `given` itself, or `usual` within it if it names a folder. Throws UsageError if it is empty.
std::string full_prefix(const std::string& given, const std::string& usual);

std::vector<std::string> with_endings(const std::string& prefix, const std::vector<std::string>& endings);

/// Throws FileError if one of the `outputs` would replace one of the `inputs`.
void check_inputs_survive(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

/// The same, and also if one cannot be written. It creates their folders.
void prepare_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

}  // namespace friedel
