// Processes images, and prints the strongest reflection. Usage: strongest INPUT PREFIX
#include <friedel/friedel.h>

#include <algorithm>
#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: strongest INPUT PREFIX\n", stderr);
    return 2;
  }
  try {
    const friedel::api::Result result = friedel::api::process({argv[1]}, {{"output", argv[2]}});
    const friedel::api::Reflections merged = result.merged();
    const std::vector<float> intensities = merged.column("IMEAN");
    const std::size_t best = std::max_element(intensities.begin(), intensities.end()) - intensities.begin();
    const float* row = merged.values() + best * merged.columns().size();
    std::printf("%zu reflections in %s; the strongest is %g %g %g\n", merged.size(), merged.space_group().c_str(),
                row[0], row[1], row[2]);
  } catch (const friedel::api::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
