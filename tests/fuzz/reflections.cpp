// MTZ and XDS files.
#include "common/errors.h"
#include "reader/reflections/merged_mtz.h"
#include "reader/reflections/unmerged_files.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/samples/pixels.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace friedel;
  const std::string path = fuzz::empty_folder() + "/x";
  sample::write_file(path, fuzz::Choices(data, size).rest());
  for (const bool is_merged : {false, true}) {
    try {
      if (is_merged) read_merged_mtz(path);
      if (!is_merged) read_unmerged_files({path});
    } catch (const Error&) {
      // A refusal, or a file with no observations. Any other exception is a fault.
    }
  }
  return 0;
}
