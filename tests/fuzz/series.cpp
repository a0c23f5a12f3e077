// Folders, templates, and the cutting of series into sweeps.
#include <fmt/format.h>

#include "tests/fuzz/fuzzing.h"
#include "tests/samples/contract.h"
#include "tests/samples/images.h"

namespace {

using namespace friedel;

std::string name_from(fuzz::Choices& choices) {
  constexpr const char* parts[] = {"x", "_", "0", "7", ".", ".cbf", ".gz", ".h5", "#", "*", "?", " ", "999999999"};
  std::string name = "x";
  for (int count = choices.below(8); count > 0; --count) name += choices.pick(parts);
  return name;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::Choices choices(data, size);
  const std::string folder = fuzz::empty_folder() + "/",
                    input = folder + (choices.below(4) == 1 ? name_from(choices) : "");
  HeaderOverrides overrides;
  if (const int first = choices.below(8)) overrides.frames = {first, first + choices.below(30)};
  const Purpose purpose = choices.below(4) == 1 ? Purpose::describe : Purpose::process;

  std::string stem = "x_", wavelength = "0.97950";
  double angle = 0, step = 0.5, stated_step = 0.5;
  for (int count = 0, number = 1; count < 30 && !choices.empty(); ++count, ++number, angle += step) {
    const int event = choices.below(20);
    if (event == 1) angle = choices.number();
    if (event == 2) step = choices.number();
    if (event == 3) stated_step = choices.number();
    if (event == 4) stem = name_from(choices);
    if (event == 5) wavelength = fmt::format("{}", choices.number());
    if (event == 6 || event == 7) {
      const int skipped = choices.below(256) * (event == 6 ? 1 : 1000);
      number += skipped;
      angle += skipped * step;
    }
    const std::string file =
        sample::cbf(sample::replaced(sample::pilatus_header(angle, stated_step), "0.97950", wavelength));
    sample::write_file(folder + (event == 8 ? name_from(choices) : fmt::format("{}{}.cbf", stem, number)),
                       event == 9 ? file.substr(0, 6 * static_cast<std::size_t>(choices.below(256))) : file);
  }
  sample::opens_by_contract({input}, overrides, purpose);
  return 0;
}
