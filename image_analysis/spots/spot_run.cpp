#include "image_analysis/spots/spot_run.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "common/parallel.h"

namespace friedel {
namespace {

// Union-find, in which a set's root is its lowest member.
class Sets {
 public:
  explicit Sets(std::size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0U); }

  std::uint32_t root(std::uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(std::uint32_t a, std::uint32_t b) {
    a = root(a);
    b = root(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<std::uint32_t> parents_;
};

constexpr std::uint32_t none = ~0U;

Sets touching(std::span<const StrongPixel> pixels, std::uint32_t width) {
  Sets sets(pixels.size());
  for (std::uint32_t i = 0, above = 0; i < pixels.size(); ++i) {
    const std::uint32_t index = pixels[i].index, x = index % width;
    if (i > 0 && x > 0 && pixels[i - 1].index == index - 1) sets.join(i - 1, i);
    if (index < width) continue;
    while (pixels[above].index < index - width - (x > 0 ? 1 : 0)) ++above;
    for (std::uint32_t j = above; j < i && pixels[j].index <= index - width + (x + 1 < width ? 1 : 0); ++j) {
      sets.join(j, i);
    }
  }
  return sets;
}

// One or two weak pixels are noise more often than not.
bool is_plausible(const Spot& spot) { return spot.pixels >= 3 || spot.counts > 10 * std::sqrt(spot.background) + 8; }

}  // namespace

SpotRun::SpotRun(int frame, std::span<const StrongPixel> pixels, int image_width) : has_frames_(true) {
  const auto width = static_cast<std::uint32_t>(image_width);
  Sets sets = touching(pixels, width);
  first_frame_.reserve(pixels.size());
  for (std::uint32_t i = 0; i < pixels.size(); ++i) {
    const std::uint32_t root = sets.root(i), index = pixels[i].index;
    if (root == i) open_.emplace_back();
    const auto spot = root == i ? static_cast<std::uint32_t>(open_.size() - 1) : first_frame_[root].spot;
    open_[spot].add(pixels[i], static_cast<int>(index % width), static_cast<int>(index / width), frame);
    first_frame_.push_back({index, spot});
  }
  last_frame_ = first_frame_;
}

void SpotRun::append(SpotRun later, bool connect) {
  if (!later.has_frames_) return;
  if (!has_frames_) {
    *this = std::move(later);
    return;
  }
  const auto shift = static_cast<std::uint32_t>(open_.size());
  open_.insert(open_.end(), later.open_.begin(), later.open_.end());
  Sets sets(open_.size());
  auto next = later.first_frame_.begin();
  for (const Member& member : last_frame_) {
    while (next != later.first_frame_.end() && next->pixel < member.pixel) ++next;
    if (connect && next != later.first_frame_.end() && next->pixel == member.pixel) {
      sets.join(member.spot, shift + next->spot);
    }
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
  std::ranges::move(later.closed_, std::back_inserter(closed_));
  open_ = std::move(still_open);
}

std::vector<FoundSpot> SpotRun::finish() && {
  std::vector<FoundSpot>& last = closed_.emplace_back();
  for (const SpotSums& sums : open_) {
    if (const FoundSpot found = sums.spot(); is_plausible(found.spot)) last.push_back(found);
  }
  std::vector<std::size_t> starts;  // Of each first frame's spots
  for (const auto& part : closed_) {
    for (const FoundSpot& found : part) {
      starts.resize(std::max<std::size_t>(starts.size(), found.spot.first_frame + 2));
      ++starts[found.spot.first_frame];
    }
  }
  if (starts.empty()) return {};
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
  std::vector<FoundSpot> spots(starts.back());
  std::vector<std::size_t> ends = starts;
  for (const auto& part : closed_) {
    for (const FoundSpot& found : part) spots[ends[found.spot.first_frame]++] = found;
  }
  parallel_for(starts.size(), [&](std::size_t frame) {
    std::ranges::sort(
        std::span(spots).subspan(starts[frame], ends[frame] - starts[frame]), {}, [](const FoundSpot& found) {
          return std::tuple(found.peak_pixel, found.spot.x, found.spot.y, found.spot.z, found.spot.counts);
        });
  });
  return spots;
}

}  // namespace friedel
