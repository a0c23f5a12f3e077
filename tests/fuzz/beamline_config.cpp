// The beamline's configuration file, and a series set up with what was accepted.
#include "tests/fuzz/fuzzing.h"
#include "tests/fuzz/stream_inputs.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  friedel::fuzz::try_beamline_config(friedel::fuzz::Choices(data, size).rest());
  return 0;
}
