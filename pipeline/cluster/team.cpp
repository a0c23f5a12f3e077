#include "pipeline/cluster/team.h"

#include <algorithm>
#include <cstdint>

#include "pipeline/cluster/ranks.h"

namespace friedel {

Team::Team(Ranks& ranks, Share members) : ranks_(&ranks), members_(members), place_(ranks.rank() - members.first) {}

Share Team::share_of(int count) const {
  // Rounded up, so that the leader has something whenever anyone has.
  const auto edge = [&](int place) { return static_cast<int>((std::int64_t{count} * place + size() - 1) / size()); };
  return {edge(place_), edge(place_ + 1) - edge(place_)};
}

void Team::send(int place, Payload bytes) const { ranks_->send(members_.first + place, Topic::team, std::move(bytes)); }

Payload Team::receive(int place) const { return ranks_->receive(members_.first + place, Topic::team); }

std::vector<Payload> Team::exchange(Payload own) const {
  std::vector<Payload> all(size());
  for (int place = 0; place < size(); ++place) {
    if (place != place_) send(place, own);
  }
  all[place_] = std::move(own);
  for (int place = 0; place < size(); ++place) {
    if (place != place_) all[place] = receive(place);
  }
  return all;
}

std::vector<Share> assign_teams(int parts, int ranks) {
  std::vector<Share> teams;
  while (std::ssize(teams) < parts) {
    int count = teams.empty() ? 1 : std::min(ranks, parts - static_cast<int>(teams.size()));
    while (ranks % count != 0) --count;
    const int members = ranks / count;
    for (int team = 0; team < count; ++team) teams.push_back({team * members, members});
  }
  return teams;
}

}  // namespace friedel
