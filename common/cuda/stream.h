#pragma once

#include <cstddef>
#include <memory>

struct CUstream_st;
struct CUevent_st;

namespace friedel::cuda {

/// A non-blocking stream. Everything that queued work may touch (buffers, tables, plans) holds a share of its
/// stream and drains it before letting go, so an engine is safe to destroy whatever the order of its members.
class Stream {
 public:
  explicit Stream(int device);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  int device() const { return device_; }
  /// For one CUDA call: it also makes the stream's device current.
  CUstream_st* handle() const;
  /// Waits for all queued work. Throws GpuError if it failed, or has not ended within the stall limit.
  void synchronize() const;
  /// The same for destructors. False if work may still be running, and its memory must be left alone.
  bool drain() const noexcept;

 private:
  int device_;
  CUstream_st* handle_ = nullptr;
};

using StreamRef = std::shared_ptr<Stream>;

/// A point in a stream's work. Events come from a pool.
class Event {
 public:
  explicit Event(int device);
  ~Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record(const Stream& stream);
  /// Waits for the last record(), if there was one. Throws as Stream::synchronize does.
  void wait() const;

 private:
  int device_;
  CUevent_st* handle_ = nullptr;
};

/// Since the program began.
std::size_t events_made();

}  // namespace friedel::cuda
