// CBF, SMV, TIFF, EDF and NumPy files, and their gzip and bzip2 wrappers.
#include "tests/fuzz/fuzzing.h"
#include "tests/samples/contract.h"
#include "tests/samples/pixels.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace friedel;
  const std::string path = fuzz::empty_folder() + "/x.img";
  sample::write_file(path, fuzz::Choices(data, size).rest());
  if (!sample::opens_by_contract({path}))
    sample::opens_by_contract({path}, {.distance = 100, .wavelength = 1, .pixel_size = 0.1});
  return 0;
}
