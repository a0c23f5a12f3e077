#include "common/cuda/device_table.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace friedel::cuda {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::pair<int, std::string>, std::weak_ptr<const DeviceMemory>> tables;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

std::shared_ptr<const DeviceMemory> share_bytes(int device, const std::string& digest, std::span<const std::byte> bytes,
                                                const char* purpose) {
  // Held through the upload: whoever wants the same table has to wait for it anyway.
  const std::lock_guard lock(registry().mutex);
  std::erase_if(registry().tables, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const DeviceMemory>& slot = registry().tables[{device, digest}];
  if (auto existing = slot.lock()) return existing;
  auto memory = std::make_shared<DeviceMemory>(std::make_shared<Stream>(device), purpose);
  memory->reserve(bytes.size());
  copy_bytes(memory->stream(), memory->data(), bytes.data(), bytes.size());
  memory->stream().synchronize();
  slot = memory;
  return memory;
}

std::size_t shared_table_count(int device) {
  const std::lock_guard lock(registry().mutex);
  return std::ranges::count_if(registry().tables, [device](const auto& entry) {
    return entry.first.first == device && !entry.second.expired();
  });
}

}  // namespace friedel::cuda
