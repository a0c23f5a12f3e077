#include "pipeline/cluster/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include "common/error_report.h"
#include "common/errors.h"
#include "common/log.h"
#include "pipeline/cluster/packing.h"

namespace friedel {

void members(auto& visit, ErrorReport& x) { visit(x.status, x.message); }

Ranks::Ranks(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)),
      rank_(transport_->rank()),
      size_(transport_->size()),
      carrier_([this] { carry_messages(); }) {}

Ranks::~Ranks() { stop_carrying(false); }

// MPI's own waits keep a core busy. So this looks for messages, ever more rarely while none come.
void Ranks::carry_messages() {
  using std::chrono::microseconds;
  constexpr microseconds shortest_pause(50), longest_pause(4000);
  microseconds pause = shortest_pause;
  std::unique_lock lock(mutex_);
  while (state_ != Carrier::stopping) {
    std::deque<Message> leaving = std::exchange(outbox_, {});
    lock.unlock();
    for (Message& message : leaving) transport_->start_sending(std::move(message));
    std::optional<Message> arrived = transport_->receive();
    const bool is_sending = transport_->is_sending();
    lock.lock();
    if (arrived || is_sending || !leaving.empty()) pause = shortest_pause;
    if (arrived) {
      inbox_.push_back(std::move(*arrived));
      has_arrived_.notify_all();
    } else if (outbox_.empty()) {
      if (state_ == Carrier::draining && !is_sending) return;
      has_work_.wait_for(lock, pause);
      pause = std::min(pause + pause / 8, longest_pause);
    }
  }
}

void Ranks::stop_carrying(bool after_sending) {
  if (!carrier_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    state_ = after_sending ? Carrier::draining : Carrier::stopping;
  }
  has_work_.notify_one();
  carrier_.join();
}

void Ranks::send(int to, Topic topic, Payload bytes) {
  const std::lock_guard lock(mutex_);
  outbox_.push_back({to, topic, std::move(bytes)});
  has_work_.notify_one();
}

std::optional<Message> Ranks::take(std::optional<int> from, Topic topic) {
  if (const auto failed = std::ranges::find(inbox_, Topic::failure, &Message::topic); failed != inbox_.end()) {
    const auto failure = unpack<ErrorReport>(failed->bytes);
    throw Error(failure.status, fmt::format("{} (on rank {})", failure.message, failed->rank));
  }
  const auto found = std::ranges::find_if(
      inbox_, [&](const Message& message) { return message.topic == topic && (!from || message.rank == *from); });
  if (found == inbox_.end()) return std::nullopt;
  Message message = std::move(*found);
  inbox_.erase(found);
  return message;
}

Payload Ranks::receive(int from, Topic topic) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (std::optional<Message> message = take(from, topic)) return std::move(message->bytes);
    has_arrived_.wait(lock);
  }
}

std::optional<Message> Ranks::try_receive(Topic topic) {
  const std::lock_guard lock(mutex_);
  return take(std::nullopt, topic);
}

void Ranks::require_same(const std::string& text, const std::string& complaint) {
  if (rank_ > 0) {
    send(0, Topic::agreement, pack(text));
    receive(0, Topic::agreement);
    return;
  }
  for (int other = 1; other < size_; ++other) {
    if (unpack<std::string>(receive(other, Topic::agreement)) != text)
      throw UsageError(fmt::format("ranks 0 and {} {}", other, complaint));
  }
  for (int other = 1; other < size_; ++other) send(other, Topic::agreement, {});
}

void Ranks::wait_for_all() {
  if (rank_ > 0) {
    send(0, Topic::finished, {});
    receive(0, Topic::finished);
    return;
  }
  for (int other = 1; other < size_; ++other) receive(other, Topic::finished);
  for (int other = 1; other < size_; ++other) send(other, Topic::finished, {});
}

int Ranks::run(const std::function<int()>& work) {
  if (!transport_) return work();
  try {
    const int status = work();
    std::fflush(stdout);
    wait_for_all();
    stop_carrying(true);
    transport_->finish();
    return status;
  } catch (const std::exception&) {
    const ErrorReport failure = current_error();
    if (rank_ > 0) {
      send(0, Topic::failure, pack(failure));
      receive(0, Topic::finished);  // Which never comes
    }
    log::error(failure.message);
    stop_carrying(false);
    transport_->abort(failure.status);
    return failure.status;
  }
}

}  // namespace friedel
