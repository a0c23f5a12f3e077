// Messages of Stream V2, and a series set up with what was accepted.
#include "tests/fuzz/fuzzing.h"
#include "tests/fuzz/stream_inputs.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  friedel::fuzz::try_stream_v2(friedel::fuzz::Choices(data, size).rest());
  return 0;
}
