#include "common/scratch_space.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fstream>
#include <string>

#include "common/host_array.h"
#include "tests/support/support.h"

using namespace friedel;

namespace {

constexpr std::size_t megabyte = 1 << 20;

int files_mapped_from(const std::string& folder) {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find(folder) != std::string::npos ? 1 : 0;
  return count;
}

}  // namespace

TEST_CASE("Arrays past the limit lie in files that have no name, and frames never do") {
  const test::TemporaryFolder folder;
  const ScratchSpace scratch(folder.path(), 10 * megabyte);
  HostArray<char> first(8 * megabyte);
  const FrameArray<char> frames(20 * megabyte);
  CHECK(files_mapped_from(folder.path()) == 0);
  {
    HostArray<char> second(4 * megabyte);
    CHECK(files_mapped_from(folder.path()) == 1);
    CHECK(std::filesystem::is_empty(folder.path()));
    CHECK(std::ranges::count(second, 0) == std::ssize(second));
    second.back() = 7;
    CHECK(second.back() == 7);
  }
  first = HostArray<char>();
  const HostArray<char> third(10 * megabyte);
  CHECK(files_mapped_from(folder.path()) == 0);
}

TEST_CASE("A folder that cannot hold the rest is named, with the way out") {
  const ScratchSpace scratch("/no/such/folder", megabyte);
  CHECK_THROWS_WITH(HostArray<char>(4 * megabyte),
                    Catch::Matchers::StartsWith("/no/such/folder") && Catch::Matchers::ContainsSubstring("--memory"));
}
