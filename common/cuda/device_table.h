#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "common/cuda/device_buffer.h"
#include "common/table.h"

namespace friedel::cuda {

/// The device's one copy of some bytes, complete when this returns and freed with its last user.
std::shared_ptr<const DeviceMemory> share_bytes(int device, const std::string& digest, std::span<const std::byte> bytes,
                                                const char* purpose);
/// How many such copies the device holds.
std::size_t shared_table_count(int device);

/// One stream's use of a table that exists once on its GPU.
template <class T>
class DeviceTable {
 public:
  DeviceTable(StreamRef stream, const Table<T>& table, const char* purpose)
      : stream_(std::move(stream)),
        memory_(share_bytes(stream_->device(), table.digest(), std::as_bytes(table.values()), purpose)) {}
  ~DeviceTable() { stream_->drain(); }
  DeviceTable(const DeviceTable&) = delete;
  DeviceTable& operator=(const DeviceTable&) = delete;

  /// Null for an empty table.
  const T* data() const { return static_cast<const T*>(memory_->data()); }

 private:
  StreamRef stream_;
  std::shared_ptr<const DeviceMemory> memory_;
};

}  // namespace friedel::cuda
