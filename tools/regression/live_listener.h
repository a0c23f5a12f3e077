#pragma once

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>
#include <thread>
#include <vector>

namespace friedel {

/// A subscriber to a service's PUB socket, on a thread of its own.
class LiveListener {
 public:
  struct Heard {
    /// When each frame's result came, in elapsed_seconds(), by series and then by frame from 0. Zero if it has not.
    std::map<int, std::vector<double>> times;
    std::vector<nlohmann::json> results;
    nlohmann::json status;  ///< The latest; null before the first
    int statuses = 0, most_write_backlog = 0;
  };

  explicit LiveListener(const std::string& endpoint);

  /// What `look` makes of all that was heard so far.
  template <class Look>
  auto look(const Look& look) const {
    const std::lock_guard lock(mutex_);
    return look(heard_);
  }

 private:
  void hear(const std::string& message);

  mutable std::mutex mutex_;
  Heard heard_;
  std::jthread thread_;
};

}  // namespace friedel
