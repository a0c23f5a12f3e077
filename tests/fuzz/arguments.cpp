// The values of options.
#include "tools/arguments/arguments.h"

#include "common/errors.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace friedel;
  fuzz::Choices choices(data, size);
  const int kind = choices.below(4);
  const std::string text = choices.rest();
  try {
    const bool is_valid = kind == 0   ? parse_positive(text) > 0
                          : kind == 1 ? parse_integer(text, 1, 9999) >= 1
                          : kind == 2 ? parse_size(text) < std::size_t{1} << 60
                                      : parse_cell(text).volume() > 0;
    if (!is_valid) throw std::logic_error("an impossible value was accepted");
  } catch (const UsageError&) {
    // The only way in which a value may be refused.
  }
  return 0;
}
