#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace friedel {

using Payload = std::vector<std::byte>;

enum class Topic { failure, agreement, placement, team, calibration, part, task, finished };

struct Message {
  int rank = 0;  ///< At the other end
  Topic topic = Topic::failure;
  Payload bytes;
};

/// Carries messages between the processes of one job, in order between any two. tools/mpi implements it. One thread
/// at a time calls it, and only finish() waits for another process to do something.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual void start_sending(Message message) = 0;
  /// Also keeps the messages moving.
  virtual bool is_sending() = 0;
  /// The next message that has come, if any.
  virtual std::optional<Message> receive() = 0;
  /// The last call of every process.
  virtual void finish() = 0;
  /// Ends all processes, with this exit status.
  virtual void abort(int status) = 0;
};

}  // namespace friedel
