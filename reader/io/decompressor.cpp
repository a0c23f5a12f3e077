#include "reader/io/decompressor.h"

#include <bzlib.h>

#include <algorithm>
#include <new>
#include <string>

#include "common/errors.h"

// zlib-ng is several times faster, most of all on the long runs of a pixel mask, but not every distribution has it.
#if FRIEDEL_HAS_ZLIB_NG
#include <zlib-ng.h>
#define ZLIB(name) zng_##name
using z_stream = zng_stream;
#else
#include <zlib.h>
#define ZLIB(name) name
#endif

namespace friedel {
namespace {

class Inflater : public Decompressor {
 public:
  Inflater(const PlainFile& file, std::uint64_t offset, bool gzip) : Decompressor(file, offset), gzip_(gzip) {
    if (ZLIB(inflateInit2)(&stream_, MAX_WBITS + (gzip ? 16 : 0)) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() override { ZLIB(inflateEnd)(&stream_); }

 private:
  bool step(std::span<std::byte>& input, std::span<std::byte>& output) override {
    stream_.next_in = reinterpret_cast<std::uint8_t*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    stream_.avail_out = output.size();
    const int status = ZLIB(inflate)(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw CorruptDataError("its gzip stream is damaged");
    }
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    return status == Z_STREAM_END;
  }
  bool restart(std::byte first_byte) override {
    return gzip_ && first_byte == std::byte{0x1F} && ZLIB(inflateReset)(&stream_) == Z_OK;
  }

  z_stream stream_{};
  bool gzip_;
};

class Bunzipper : public Decompressor {
 public:
  explicit Bunzipper(const PlainFile& file) : Decompressor(file, 0) { start(); }
  ~Bunzipper() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  void start() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  bool step(std::span<std::byte>& input, std::span<std::byte>& output) override {
    stream_.next_in = reinterpret_cast<char*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<char*>(output.data());
    stream_.avail_out = output.size();
    const int status = BZ2_bzDecompress(&stream_);
    if (status != BZ_OK && status != BZ_STREAM_END) throw CorruptDataError("its bzip2 stream is damaged");
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    return status == BZ_STREAM_END;
  }
  bool restart(std::byte first_byte) override {
    if (first_byte != std::byte{'B'}) return false;
    BZ2_bzDecompressEnd(&stream_);
    start();
    return true;
  }

  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::for_file(const PlainFile& file) {
  std::string magic(3, '\0');
  file.read(0, std::as_writable_bytes(std::span(magic)));
  if (magic == "\x1F\x8B\x08") return std::make_unique<Inflater>(file, 0, true);
  if (magic == "BZh") return std::make_unique<Bunzipper>(file);
  return nullptr;
}

std::unique_ptr<Decompressor> Decompressor::for_zlib(const PlainFile& file, std::uint64_t offset) {
  return std::make_unique<Inflater>(file, offset, false);
}

bool Decompressor::refill() {
  // A header needs only the first small read; the reads grow for a whole image.
  buffer_.resize(std::clamp<std::size_t>(4 * buffer_.size(), 8192, 262144));
  input_ = std::span(buffer_).first(file_.read(offset_, buffer_));
  offset_ += input_.size();
  return !input_.empty();
}

std::size_t Decompressor::read(std::span<std::byte> output) {
  const std::size_t wanted = output.size();
  while (!output.empty() && !ended_) {
    const bool starved = input_.empty() && !refill();
    const std::size_t room = output.size();
    if (step(input_, output)) {
      ended_ = (input_.empty() && !refill()) || !restart(input_.front());
    } else if (starved && output.size() == room) {
      if (room < wanted) break;
      throw CorruptDataError("cut short within its compressed stream. Copy it again");
    }
  }
  return wanted - output.size();
}

}  // namespace friedel
