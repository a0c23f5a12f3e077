#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/backend.h"
#include "common/md5.h"
#include "image_analysis/decode/frame_decoder.h"

/// The engines that the conformance suite tests. docs/engines.md says how one joins.
namespace friedel::test {

inline constexpr int geometries = 3;

enum class Size { small, large };

/// Owns an engine, gives it work, and returns a digest of the result that is the same on every back end and in every
/// call. A large run should make the engine grow. It is called again after it has thrown.
using Run = std::function<std::string(Size)>;

struct Engine {
  std::string name;
  /// Each `geometry` below `geometries` should give other sizes and tables.
  std::function<Run(const Backend&, int geometry)> make;
  /// False if each run has to make the engine anew.
  bool is_reused = true;
};

const std::vector<Engine>& engines();

/// One of these at namespace scope, in any file of this folder, adds an engine.
struct Conforming {
  explicit Conforming(Engine engine);
};

inline constexpr int sample_frame_count = 4;
/// Frames of about 100 x 100 pixels with a spot at every 12th pixel, and a mask. Their geometry is plain_experiment's.
const DecodeInput& sample_frames(int geometry);

/// T must have no padding.
template <class T>
std::string digest_of(const std::vector<T>& values) {
  return md5_hex(std::as_bytes(std::span(values)));
}

}  // namespace friedel::test
