#include "image_analysis/spots/peaks.h"

#include <tuple>

#include "image_analysis/spots/disjoint_sets.h"

namespace friedel {
namespace {

struct Contact {
  std::uint32_t first, second;
};

// No branch here could be foreseen, so each candidate is written, and then kept or not.
std::vector<Contact> contacts_of(std::span<const StrongPixel> pixels, std::uint32_t width) {
  std::vector<Contact> contacts(4 * pixels.size());
  std::size_t count = 0;
  for (std::uint32_t i = 1, above = 0; i < pixels.size(); ++i) {
    const std::uint32_t index = pixels[i].index, x = index % width;
    const auto offer = [&](std::uint32_t other, bool touches) {
      contacts[count] = {other, i};
      count += touches ? 1 : 0;
    };
    offer(i - 1, pixels[i - 1].index + (x > 0 ? 1 : 0) == index);
    if (index < width) continue;
    const std::uint32_t first = index - width - (x > 0 ? 1 : 0), last = index - width + (x + 1 < width ? 1 : 0);
    while (pixels[above].index < first) ++above;
    for (std::uint32_t j = above; j < above + 3; ++j) offer(j, pixels[std::min(j, i)].index <= last);
  }
  contacts.resize(count);
  return contacts;
}

bool is_valley(const StrongPixel& peak, std::uint32_t saddle_counts) {
  const auto top = static_cast<float>(peak.counts), saddle = static_cast<float>(saddle_counts);
  return saddle - peak.background < 0.6F * (top - peak.background) && top - saddle > 2.5F * std::sqrt(top + saddle);
}

}  // namespace

// A watershed: each pixel climbs to its highest neighbour, and then hills join across their saddles, highest first.
std::vector<std::uint32_t> assign_to_peaks(std::span<const StrongPixel> pixels, std::uint32_t image_width) {
  const auto height = [&](std::uint32_t i) { return std::uint64_t{pixels[i].counts} << 32 | i; };
  std::vector<Contact> contacts = contacts_of(pixels, image_width);
  std::vector<std::uint64_t> highest(pixels.size());
  for (std::uint32_t i = 0; i < pixels.size(); ++i) highest[i] = height(i);
  for (const auto& [first, second] : contacts) {
    highest[first] = std::max(highest[first], height(second));
    highest[second] = std::max(highest[second], height(first));
  }
  std::vector<std::uint32_t> peaks(pixels.size());
  for (std::uint32_t i = 0; i < pixels.size(); ++i) peaks[i] = static_cast<std::uint32_t>(highest[i]);
  for (std::uint32_t& peak : peaks) {
    while (peaks[peak] != peak) peak = peaks[peak];
  }

  const auto saddle = [&](Contact contact) {
    return std::min(pixels[contact.first].counts, pixels[contact.second].counts);
  };
  std::erase_if(contacts, [&](Contact contact) { return peaks[contact.first] == peaks[contact.second]; });
  std::ranges::sort(contacts, {},
                    [&](Contact contact) { return std::tuple(~saddle(contact), contact.first, contact.second); });
  DisjointSets hills(pixels.size());
  std::vector<std::uint32_t> summits = peaks;  // By the root of a set of hills
  for (const Contact& contact : contacts) {
    const std::uint32_t a = hills.root(peaks[contact.first]), b = hills.root(peaks[contact.second]);
    const auto [lower, higher] = std::ranges::minmax({summits[a], summits[b]}, {}, height);
    if (a != b && !is_valley(pixels[lower], saddle(contact))) summits[hills.join(a, b)] = higher;
  }
  for (std::uint32_t& peak : peaks) peak = summits[hills.root(peak)];
  return peaks;
}

}  // namespace friedel
