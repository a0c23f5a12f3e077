#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "pipeline/cluster/transport.h"

namespace friedel {

/// The processes that share one job, numbered from 0. A thread carries their messages, so that sending never waits
/// for a rank that is busy, and a rank that waits sleeps.
class Ranks {
 public:
  /// One process, alone.
  Ranks() = default;
  explicit Ranks(std::unique_ptr<Transport> transport);
  ~Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }

  void send(int to, Topic topic, Payload bytes);
  /// On rank 0, these two throw as soon as another rank has failed.
  Payload receive(int from, Topic topic);
  std::optional<Message> try_receive(Topic topic);

  /// All ranks call this. It throws UsageError with `complaint` on rank 0, unless all give the same `text`.
  void require_same(const std::string& text, const std::string& complaint);

  /// Runs `work` on every rank, waits for all, and returns its exit status. If it throws anywhere, rank 0 reports that
  /// once, and ends all processes.
  int run(const std::function<int()>& work);

 private:
  void carry_messages();
  void stop_carrying(bool after_sending);
  std::optional<Message> take(std::optional<int> from, Topic topic);
  void wait_for_all();

  std::unique_ptr<Transport> transport_;
  int rank_ = 0, size_ = 1;
  std::mutex mutex_;
  std::condition_variable has_arrived_, has_work_;
  std::deque<Message> inbox_, outbox_;
  enum class Carrier { running, draining, stopping } state_ = Carrier::running;
  std::thread carrier_;
};

}  // namespace friedel
