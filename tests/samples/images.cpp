#include "tests/samples/images.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <tiffio.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>

namespace friedel::sample {

using Kind = NumberFormat::Kind;

std::string pilatus_header(double start, double step) {
  return fmt::format(R"(# Detector: PILATUS3 2M, S/N 24-0001
# 2020-02-03T10:11:12.131
# Pixel_size 172e-6 m x 172e-6 m
# Silicon sensor, thickness 0.000450 m
# Count_cutoff 50000 counts
# Wavelength 0.97950 A
# Detector_distance 0.17000 m
# Beam_xy (11.50, 9.25) pixels
# Polarization 0.990
# Start_angle {:.4f} deg.
# Angle_increment {:.4f} deg.
# Oscillation_axis X, CW
)",
                     start, step);
}

std::string imgcif_header() {
  return R"(;
loop_ _diffrn_radiation.polarizn_source_ratio _diffrn_radiation.polarizn_source_norm
0.8 0
_diffrn_radiation_wavelength.wavelength 0.9795(1)
loop_ _diffrn_scan_axis.axis_id _diffrn_scan_axis.angle_start _diffrn_scan_axis.angle_increment
_diffrn_scan_axis.displacement_start
OMEGA 10 0.5 0
PHI 30 0 0
SWING 20 0 0
DET_Z 0 0 170
loop_ _axis.id _axis.type _axis.equipment _axis.depends_on
_axis.vector[1] _axis.vector[2] _axis.vector[3] _axis.offset[1] _axis.offset[2] _axis.offset[3]
OMEGA rotation goniometer . 1 0 0 . . .
PHI rotation goniometer OMEGA 0.6 0.8 0 . . .
SWING rotation detector . 1 0 0 . . .
DET_Z translation detector SWING 0 0 -1 0 0 0
FAST translation detector DET_Z 1 0 0 -1.978 1.591 0
SLOW translation detector FAST 0 -1 0 0 0 0
loop_ _array_structure_list.index _array_structure_list.dimension _array_structure_list.precedence
_array_structure_list.axis_set_id
1 24 1 FAST
2 20 2 SLOW
loop_ _array_structure_list_axis.axis_set_id _array_structure_list_axis.axis_id
_array_structure_list_axis.displacement _array_structure_list_axis.displacement_increment
FAST FAST 0.086 0.172
SLOW SLOW 0.086 0.172
loop_ _array_intensities.gain _array_intensities.overload _array_intensities.undefined_value
1.5 40000 -1
_array_data.note
;
)";
}

std::string cbf(const std::string& header, const Pixels& pixels, NumberFormat format, Encoding encoding) {
  const bool is_packed = encoding == Encoding::byte_offset;
  const std::string data = stored(pixels, is_packed ? int32 : format, encoding);
  return fmt::format(
      "###CBF: VERSION 1.5\ndata_sample\n_array_data.header_contents\n;\n{};\n_array_data.data\n;\n"
      "--CIF-BINARY-FORMAT-SECTION--\nContent-Type: application/octet-stream{}\nContent-Transfer-Encoding: BINARY\n"
      "X-Binary-Size: {}\nX-Binary-Element-Type: \"{} {}-bit {}\"\nX-Binary-Element-Byte-Order: {}_ENDIAN\n"
      "X-Binary-Number-of-Elements: {}\nX-Binary-Size-Fastest-Dimension: {}\nX-Binary-Size-Second-Dimension: {}\n\n"
      "\x0C\x1A\x04\xD5{}\n--CIF-BINARY-FORMAT-SECTION----\n;\n",
      header, is_packed ? ";\n     conversions=\"x-CBF_BYTE_OFFSET\"" : "", data.size(),
      format.kind == Kind::unsigned_integer ? "unsigned" : "signed", 8 * format.bytes,
      format.kind == Kind::real ? "real IEEE" : "integer", format.big_endian ? "BIG" : "LITTLE", pixels.size(), width,
      pixels.size() / width, data);
}

std::string adsc_keys() {
  return "BYTE_ORDER=little_endian;\nTYPE=unsigned_short;\nPIXEL_SIZE=0.172;\nDISTANCE=170.0;\nWAVELENGTH=0.9795;\n"
         "BEAM_CENTER_X=1.591;\nBEAM_CENTER_Y=1.978;\nOSC_START=10;\nOSC_RANGE=0.5;\nDETECTOR_SN=999;\n";
}

std::string dtrek_keys() {
  return R"(BYTE_ORDER=little_endian;
Data_type=long int;
DETECTOR_NAMES=PAD_;
PAD_DETECTOR_VECTORS=1 0 0 0 1 0;
PAD_SPATIAL_DISTORTION_INFO=11.5 9.25 0.172 0.172;
PAD_SPATIAL_DISTORTION_VECTORS=1 0 0 -1;
PAD_GONIO_NAMES=2Theta Distance;
PAD_GONIO_UNITS=deg mm;
PAD_GONIO_VALUES=20 170;
PAD_GONIO_VECTORS=1 0 0 0 0 -1;
CRYSTAL_GONIO_NAMES=Omega Phi;
CRYSTAL_GONIO_UNITS=deg deg;
CRYSTAL_GONIO_VALUES=0 30;
CRYSTAL_GONIO_VECTORS=1 0 0 0.6 0.8 0;
ROTATION=10 10.5 0.5 1;
ROTATION_AXIS_NAME=Omega;
SOURCE_WAVELENGTH=1 0.9795;
SOURCE_POLARZ=0.5 1 0 0;
SATURATED_VALUE=40000;
)";
}

std::string smv(const std::string& keys, const std::string& pixels) {
  return fmt::format("{:<1024}{}",
                     fmt::format("{{\nHEADER_BYTES= 1024;\nDIM=2;\nSIZE1={};\nSIZE2={};\n{}}}\f", width, height, keys),
                     pixels);
}

std::string edf_keys() {
  return "ByteOrder = LowByteFirst ;\nDataType = SignedInteger ;\nPSize_1 = 0.000172 ;\nPSize_2 = 172e-6_m ;\n"
         "SampleDistance = 0.17 m ;\nWaveLength = 9.795e-11 ;\nCenter_1 = 11.5 ;\nCenter_2 = 9.25 pixel ;\n"
         "start_angle = 10 ;\nangle_increment = 0.5 ;\ncount_cutoff = 50000 ;\n";
}

std::string edf(const std::string& keys, const std::string& pixels) {
  const std::string header =
      fmt::format("{{\nHeaderID = EH:000001:000000:000000 ;\nDim_1 = {} ;\nDim_2 = {} ;\nSize = {} ;\n{}", width,
                  height, pixels.size(), keys);
  return fmt::format("{:<1022}}}\n{}", header, pixels);
}

std::string tiff(const std::string& description, const Pixels& pixels, TiffLayout layout) {
  const int descriptor = memfd_create("tiff", 0), bytes = layout.format.bytes;
  TIFF* file = TIFFFdOpen(dup(descriptor), "", layout.format.big_endian ? "wb" : "wl");
  const int kind = layout.format.kind == Kind::real ? 3 : layout.format.kind == Kind::signed_integer ? 2 : 1;
  const int columns = layout.tiled ? 16 : width, rows = layout.tiled ? 16 : 8;
  for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, width / layout.samples},
                                   {TIFFTAG_IMAGELENGTH, height},
                                   {TIFFTAG_BITSPERSAMPLE, 8 * bytes},
                                   {TIFFTAG_SAMPLESPERPIXEL, layout.samples},
                                   {TIFFTAG_SAMPLEFORMAT, kind},
                                   {TIFFTAG_PLANARCONFIG, 1},
                                   {TIFFTAG_PHOTOMETRIC, layout.samples == 3 ? 2 : 1},
                                   {TIFFTAG_COMPRESSION, layout.compressed ? COMPRESSION_LZW : COMPRESSION_NONE},
                                   {layout.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, rows}}) {
    TIFFSetField(file, tag, value);
  }
  if (layout.tiled) TIFFSetField(file, TIFFTAG_TILEWIDTH, columns);
  TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  for (int top = 0, index = 0; top < height; top += rows) {
    for (int left = 0; left < width; left += columns) {
      Pixels tile;
      for (int y = top; y < (layout.tiled ? top + rows : std::min(top + rows, height)); ++y) {
        for (int x = left; x < left + columns; ++x) tile.push_back(x < width && y < height ? pixels[y * width + x] : 0);
      }
      std::string data = stored(tile, {layout.format.kind, bytes});
      (layout.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(file, index++, data.data(), std::ssize(data));
    }
  }
  TIFFClose(file);
  std::string content(1 << 16, '\0');
  content.resize(pread(descriptor, content.data(), content.size(), 0));
  close(descriptor);
  return content;
}

std::string marccd(const Pixels& pixels) {
  std::string head = "II*" + std::string(4093, '\0');
  const auto put = [&](int offset, std::int32_t value) { std::memcpy(&head[offset], &value, 4); };
  const std::pair<int, int> tags[] = {
      {256, width}, {257, height}, {258, 16}, {262, 1}, {273, 4096}, {278, height}, {279, 2 * width * height}};
  put(4, 8);
  put(8, std::size(tags));
  for (int offset = 10; const auto& [tag, value] : tags) {
    put(offset, tag | 4 << 16);
    put(offset + 4, 1);
    put(offset + 8, value);
    offset += 12;
  }
  for (const auto& [offset, value] : {std::pair{1104, width},
                                      {1108, height},
                                      {1128, 60000},
                                      {1664, 170000},
                                      {1668, 11500},
                                      {1672, 9250},
                                      {1708, 10000},
                                      {1756, 4},
                                      {1760, 500},
                                      {1796, 172000},
                                      {1800, 172000},
                                      {1804, 10000},
                                      {1932, 97950}}) {
    put(offset, value);
  }
  return head + stored(pixels, uint16);
}

std::string numpy(const std::string& type, const std::string& pixels) {
  const std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}), }}", type, height, width);
  return fmt::format("{}{:<117}\n{}", std::string_view("\x93NUMPY\1\0v\0", 10), dictionary, pixels);
}

std::string gzipped(const std::string& content) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string input = content, packed(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string bzipped(const std::string& content) {
  std::string input = content, packed(2 * content.size() + 600, '\0');
  unsigned size = packed.size();
  BZ2_bzBuffToBuffCompress(packed.data(), &size, input.data(), input.size(), 1, 0, 0);
  return packed.substr(0, size);
}

}  // namespace friedel::sample
