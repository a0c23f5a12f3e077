#pragma once

#include <vector>

#include "pipeline/cluster/packing.h"

namespace friedel {

class Ranks;

/// Consecutive items of a list.
struct Share {
  int first = 0, count = 0;

  int end() const { return first + count; }
};

/// Consecutive ranks that go through the same steps, each with a share of the items. All members make the same calls
/// in the same order.
class Team {
 public:
  /// This process alone.
  Team() = default;
  Team(Ranks& ranks, Share members);

  int size() const { return members_.count; }
  /// The first member leads.
  bool is_leader() const { return place_ == 0; }
  Share share_of(int count) const;

  /// The members' lists, one after another.
  template <class T>
  std::vector<T> join(std::vector<T> own) const {
    if (size() == 1) return own;
    std::vector<T> all;
    for (const Payload& bytes : exchange(pack(own))) {
      for (T& item : unpack<std::vector<T>>(bytes)) all.push_back(std::move(item));
    }
    return all;
  }

  /// Only the leader gets anything: the others' values, in order. Its own is not looked at.
  template <class T>
  std::vector<T> send_to_leader(const T& own) const {
    std::vector<T> others;
    if (!is_leader()) send(0, pack(own));
    for (int place = 1; is_leader() && place < size(); ++place) others.push_back(unpack<T>(receive(place)));
    return others;
  }

 private:
  void send(int place, Payload bytes) const;
  Payload receive(int place) const;
  std::vector<Payload> exchange(Payload own) const;

  Ranks* ranks_ = nullptr;
  Share members_{0, 1};
  int place_ = 0;
};

/// The ranks for each of `parts` pieces of work. All share the first. The others go in rounds of equal teams, so that
/// no rank is idle, and with as few members as that allows, because some of a part's work cannot be shared.
std::vector<Share> assign_teams(int parts, int ranks);

}  // namespace friedel
