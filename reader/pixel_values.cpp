#include "reader/pixel_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/codec/codec.h"
#include "common/errors.h"
#include "reader/images/formats.h"
#include "reader/nexus/hdf5.h"

namespace friedel {
namespace {

std::vector<float> from_hdf5(const std::string& path, int width, int height) {
  const hdf5::Lock lock;
  const hdf5::Node root = hdf5::Node::open_file(path);
  const std::vector<std::string> names = root.names();
  const hdf5::Node found = root / "/entry/data/data" | root / "data" | root / (names.size() == 1 ? names[0] : "");
  if (!found.is_data_set()) throw FileError(path, "no image was found in it. Name the data set 'data'");
  const hdf5::Shape shape = found.shape();
  const std::size_t count = static_cast<std::size_t>(width) * height;
  if (shape.size() < 2 || std::cmp_not_equal(shape.back(), width) || hdf5::element_count(shape) != count) return {};
  std::vector<float> values(count);
  if (H5Dread(found.id(), H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
    throw CorruptDataError("its image cannot be read as numbers");
  }
  return values;
}

template <class Real>
std::vector<float> reals_of(const ImageFile& image) {
  const PixelBlock& block = image.pixels;
  InputFile file(image.path);
  std::vector<Real> numbers(image.pixel_count());
  const auto bytes = std::as_writable_bytes(std::span(numbers));
  if (block.through_libtiff) {
    read_tiff_pixels(file, image, bytes);
  } else {
    std::vector<std::byte> stored(block.size);
    if (file.read(block.offset, stored) < stored.size()) throw CorruptDataError("cut short. Copy it again");
    file.verify();
    decode_frame(block.encoding, stored, sizeof(Real), bytes);
  }
  for (std::size_t i = 0; block.format.big_endian && i < numbers.size(); ++i) {
    std::ranges::reverse(bytes.subspan(i * sizeof(Real), sizeof(Real)));
  }
  return {numbers.begin(), numbers.end()};
}

std::vector<float> from_image(const std::string& path, int width, int height) {
  const ImageFile image = open_image(path);
  if (image.header.width != width || image.header.height != height) return {};
  const NumberFormat format = image.pixels.format;
  if (format.kind == NumberFormat::Kind::real) {
    if (format.bytes == 2) throw CorruptDataError("its numbers have half precision. Save them with 32 bits");
    return format.bytes == 4 ? reals_of<float>(image) : reals_of<double>(image);
  }
  const PixelType type = format.delivered();
  std::vector<std::byte> stored(image.delivered().size), pixels(image.pixel_count() * bytes_per_pixel(type));
  read_image(image, stored);
  decode_frame(image.delivered().encoding, stored, bytes_per_pixel(type), pixels);
  std::vector<float> values(image.pixel_count());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(pixel_value(type, pixels, i));
  return values;
}

}  // namespace

std::vector<float> read_pixel_values(const std::string& path, int width, int height) {
  try {
    std::vector<float> values = (hdf5::is_hdf5_file(path) ? from_hdf5 : from_image)(path, width, height);
    if (values.empty())
      throw FileError(path, fmt::format("not one image of {} x {} pixels, as the frames are", width, height));
    return values;
  } catch (const CorruptDataError& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace friedel
