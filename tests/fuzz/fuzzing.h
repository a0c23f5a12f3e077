#pragma once

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/parallel.h"

namespace friedel::fuzz {

/// A fuzzer's bytes, taken as choices. Past their end every choice is the first.
class Choices {
 public:
  Choices(const std::uint8_t* data, std::size_t size) : rest_(reinterpret_cast<const char*>(data), size) {
    [[maybe_unused]] static const bool is_serial = (limit_threads(1), true);
  }

  bool empty() const { return rest_.empty(); }
  std::string take(std::size_t count) {
    const std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string rest() { return take(rest_.size()); }
  /// `limit` is at most 256.
  int below(std::size_t limit) { return static_cast<int>(static_cast<unsigned char>(take(1)[0]) % limit); }
  template <class List>
  auto pick(const List& list) {
    return list[below(std::size(list))];
  }
  /// Mostly small and round, sometimes extreme.
  double number() {
    constexpr double scales[] = {1, 1, 1, 0.5, 0.1, 1e-3, 1e-6, 100, 1e9, 1e300, 1e-320, INFINITY};
    const double scale = pick(scales);
    return scale * static_cast<std::int8_t>(below(256));
  }

 private:
  std::string_view rest_;
};

/// This process's own folder, emptied.
inline std::string empty_folder() {
  static const struct Scratch {
    std::string path = (std::filesystem::temp_directory_path() / "friedel-fuzz-XXXXXX").string();
    Scratch() {
      if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot create " + path);
    }
    ~Scratch() { std::filesystem::remove_all(path); }
  } scratch;
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path)) std::filesystem::remove(entry);
  return scratch.path;
}

}  // namespace friedel::fuzz
