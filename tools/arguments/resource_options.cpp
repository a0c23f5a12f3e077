#include "tools/arguments/resource_options.h"

#include "tools/arguments/arguments.h"

namespace friedel {

DeviceChoice parse_device(const std::string& text) {
  if (text == "auto") return DeviceChoice::automatic;
  if (text == "cpu") return DeviceChoice::cpu;
  if (text == "gpu") return DeviceChoice::gpu;
  throw UsageError("expected auto, cpu or gpu, not \"" + text + "\"");
}

void add_resource_options(Command& command, ResourceOptions& options) {
  command.option("--device", "auto|cpu|gpu", "Where to compute; gpu fails where there is none",
                 [&options](const std::string& text) { options.device = parse_device(text); });
  command.option("--workers", "N", "Threads to use (default: all cores)",
                 [&options](const std::string& text) { options.workers = parse_integer(text, 1, 1024); });
  command.option("--memory", "SIZE",
                 "Such as 8G: for frames on each GPU or else the host, and for reflections on the host",
                 [&options](const std::string& text) { options.memory = parse_size(text); });
}

bool is_resource_option(const std::string& name) {
  return name == "--device" || name == "--workers" || name == "--memory" || name == "--verbose" || name == "--quiet";
}

std::vector<std::string> resource_arguments(const ResourceOptions& options) {
  const DeviceChoice device = options.device;
  std::vector<std::string> words{"--device", device == DeviceChoice::cpu   ? "cpu"
                                             : device == DeviceChoice::gpu ? "gpu"
                                                                           : "auto"};
  if (options.workers) words.insert(words.end(), {"--workers", std::to_string(*options.workers)});
  if (options.memory)
    words.insert(words.end(), {"--memory", std::to_string(static_cast<double>(*options.memory) / (1 << 30)) + "G"});
  return words;
}

}  // namespace friedel
