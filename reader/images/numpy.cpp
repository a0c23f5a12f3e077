#include "common/errors.h"
#include "reader/images/formats.h"
#include "reader/io/text.h"

namespace friedel {

ImageFile parse_numpy(InputFile& file, std::string start) {
  using Kind = NumberFormat::Kind;
  // A Python dictionary, padded up to a new line. The length before it may hold that byte too.
  const std::size_t end = start.find('\n', read_header_until(file, start, "), }"));
  const auto words = text::split(std::string_view(start).substr(0, end), " {}()'\":,");
  const auto after = [&](std::string_view key, std::size_t skipped = 0) {
    for (std::size_t i = 0; i + 1 + skipped < words.size(); ++i) {
      if (words[i] == key) return words[i + 1 + skipped];
    }
    return std::string_view{};
  };
  const std::string_view type = after("descr");
  const bool is_known = type.size() == 3 && std::string_view("buif").find(type[1]) != std::string_view::npos;
  const Kind kind = !is_known || type[1] == 'f' ? Kind::real
                    : type[1] == 'i'            ? Kind::signed_integer
                                                : Kind::unsigned_integer;
  const NumberFormat format{kind, is_known ? type[2] - '0' : 0, type.starts_with('>')};
  if (end == std::string::npos || !format.is_supported() || after("fortran_order") != "False" ||
      text::number(after("shape", 2))) {
    throw CorruptDataError("a NumPy file must hold one array of numbers, with two dimensions, in C order");
  }
  ImageFile image{.header = {.format = "NumPy"}, .pixels = {.format = format, .offset = end + 1}};
  image.header.set_image_size(text::number(after("shape", 1)).value_or(0), text::number(after("shape")).value_or(0));
  return image;
}

}  // namespace friedel
