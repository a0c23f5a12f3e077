#pragma once

#include <string>

#include "tests/samples/pixels.h"

/// Unless they say otherwise, all describe a wavelength of 0.9795 Å, a distance of 170 mm, pixels of 0.172 mm and a
/// beam centre of 11.5, 9.25.
namespace friedel::sample {

inline constexpr NumberFormat uint16{NumberFormat::Kind::unsigned_integer, 2}, int32{};

std::string pilatus_header(double start = 10, double step = 0.5);
/// Omega carries phi, at 30°, and the detector is swung by 20° about +x.
std::string imgcif_header();
std::string cbf(const std::string& header, const Pixels& pixels = counts(0), NumberFormat format = int32,
                Encoding encoding = Encoding::byte_offset);

std::string adsc_keys();
/// The geometry of imgcif_header().
std::string dtrek_keys();
std::string smv(const std::string& keys, const std::string& pixels);

std::string edf_keys();
std::string edf(const std::string& keys, const std::string& pixels);

struct TiffLayout {
  NumberFormat format = int32;
  bool compressed = false, tiled = false;
  int samples = 1;
};
std::string tiff(const std::string& description, const Pixels& pixels, TiffLayout layout = {});
std::string marccd(const Pixels& pixels);

std::string numpy(const std::string& type, const std::string& pixels);

std::string gzipped(const std::string& content);
std::string bzipped(const std::string& content);

}  // namespace friedel::sample
