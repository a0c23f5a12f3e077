#include "image_analysis/spots/spot_run.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "common/parallel.h"
#include "image_analysis/spots/disjoint_sets.h"
#include "image_analysis/spots/peaks.h"

namespace friedel {
namespace {

constexpr std::uint32_t none = ~0U;

// One or two weak pixels are noise more often than not.
bool is_plausible(const Spot& spot) { return spot.pixels >= 3 || spot.counts > 10 * std::sqrt(spot.background) + 8; }

}  // namespace

SpotRun::SpotRun(int frame, std::span<const StrongPixel> pixels, int image_width) : has_frames_(true) {
  const auto width = static_cast<std::uint32_t>(image_width);
  const std::vector<std::uint32_t> peaks = assign_to_peaks(pixels, width);
  first_frame_.reserve(pixels.size());
  for (std::uint32_t i = 0; i < pixels.size(); ++i) {
    first_frame_.push_back({pixels[i].index, pixels[i].counts, peaks[i], static_cast<std::uint32_t>(open_.size())});
    if (peaks[i] == i) open_.emplace_back();
  }
  for (std::uint32_t i = 0; i < pixels.size(); ++i) {
    const std::uint32_t index = pixels[i].index;
    first_frame_[i].spot = first_frame_[peaks[i]].spot;
    open_[first_frame_[i].spot].add(pixels[i], static_cast<int>(index % width), static_cast<int>(index / width), frame);
  }
  last_frame_ = first_frame_;
}

// Of two groups that overlap, the weaker decides, and it follows only its highest shared pixel. So neither the fringes
// of neighbouring spots nor a faint smear across both can tie them together.
std::vector<std::pair<std::uint32_t, std::uint32_t>> SpotRun::links(const std::vector<Member>& before,
                                                                    const std::vector<Member>& after) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> spots;
  struct Choice {
    std::uint32_t counts = 0, link = none;
  };
  std::vector<Choice> choices(before.size() + after.size());  // By the deciding group's peak
  auto next = after.begin();
  for (const Member& own : before) {
    while (next != after.end() && next->pixel < own.pixel) ++next;
    if (next == after.end() || next->pixel != own.pixel) continue;
    const std::uint32_t own_peak = before[own.peak].counts, next_peak = after[next->peak].counts;
    const std::uint32_t counts = own_peak < next_peak ? own.counts : next->counts;
    Choice& choice = choices[own_peak < next_peak ? own.peak : before.size() + next->peak];
    if (3 * counts < std::min(own_peak, next_peak) || counts <= choice.counts) continue;
    if (choice.link == none) {
      choice.link = static_cast<std::uint32_t>(spots.size());
      spots.emplace_back();
    }
    choice.counts = counts;
    spots[choice.link] = {own.spot, next->spot};
  }
  return spots;
}

void SpotRun::append(SpotRun later, bool connect) {
  if (!later.has_frames_) return;
  if (!has_frames_) {
    *this = std::move(later);
    return;
  }
  const auto shift = static_cast<std::uint32_t>(open_.size());
  open_.insert(open_.end(), later.open_.begin(), later.open_.end());
  DisjointSets sets(open_.size());
  if (connect) {
    for (const auto& [own, next] : links(last_frame_, later.first_frame_)) sets.join(own, shift + next);
  }
  for (std::uint32_t i = 0; i < open_.size(); ++i) {
    if (const std::uint32_t root = sets.root(i); root != i) open_[root].add(open_[i]);
  }

  std::vector<SpotSums> still_open;
  still_open.reserve(open_.size());
  std::vector<std::uint32_t> new_place(open_.size(), none);
  const auto keep_open = [&](std::vector<Member>& members, std::uint32_t offset) {
    for (Member& member : members) {
      const std::uint32_t root = sets.root(member.spot + offset);
      if (new_place[root] == none) {
        new_place[root] = static_cast<std::uint32_t>(still_open.size());
        still_open.push_back(open_[root]);
      }
      member.spot = new_place[root];
    }
  };
  last_frame_ = std::move(later.last_frame_);
  keep_open(first_frame_, 0);
  keep_open(last_frame_, shift);

  std::vector<FoundSpot>& closed = closed_.emplace_back();
  for (std::uint32_t i = 0; i < open_.size(); ++i) {
    if (sets.root(i) != i || new_place[i] != none) continue;
    if (const FoundSpot found = open_[i].spot(); is_plausible(found.spot)) closed.push_back(found);
  }
  closed_bytes_ += later.closed_bytes_ + closed.capacity() * sizeof(FoundSpot);
  std::ranges::move(later.closed_, std::back_inserter(closed_));
  open_ = std::move(still_open);
}

std::vector<FoundSpot> SpotRun::finish() && {
  std::vector<FoundSpot>& last = closed_.emplace_back();
  for (const SpotSums& sums : open_) {
    if (const FoundSpot found = sums.spot(); is_plausible(found.spot)) last.push_back(found);
  }
  int first = std::numeric_limits<int>::max(), end = 0;
  for (const auto& part : closed_) {
    for (const FoundSpot& found : part) {
      first = std::min(first, found.spot.first_frame);
      end = std::max(end, found.spot.first_frame + 1);
    }
  }
  if (end == 0) return {};
  std::vector<std::size_t> starts(end - first + 1);  // Of each first frame's spots
  for (const auto& part : closed_) {
    for (const FoundSpot& found : part) ++starts[found.spot.first_frame - first];
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
  std::vector<FoundSpot> spots(starts.back());
  std::vector<std::size_t> ends = starts;
  for (const auto& part : closed_) {
    for (const FoundSpot& found : part) spots[ends[found.spot.first_frame - first]++] = found;
  }
  parallel_for(starts.size() - 1, [&](std::size_t frame) {
    std::ranges::sort(
        std::span(spots).subspan(starts[frame], ends[frame] - starts[frame]), {}, [](const FoundSpot& found) {
          return std::tuple(found.peak_pixel, found.spot.x, found.spot.y, found.spot.z, found.spot.counts);
        });
  });
  return spots;
}

std::size_t SpotRun::bytes() const {
  return closed_bytes_ + closed_.capacity() * sizeof(std::vector<FoundSpot>) + open_.capacity() * sizeof(SpotSums) +
         (first_frame_.capacity() + last_frame_.capacity()) * sizeof(Member);
}

}  // namespace friedel
