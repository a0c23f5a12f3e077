#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reader/data_set.h"
#include "reader/model/header.h"

namespace friedel {

struct SeriesFrame {
  int slot = 0;    ///< In the series' FrameSource
  int number = 0;  ///< From 1, counting the frames that are missing too
  double angle = 0;
};

/// The frames of one master file or one template that share a header, before they are cut into sweeps.
struct Series {
  std::string name;
  Header header;
  /// Those that can be read, in order.
  std::vector<SeriesFrame> frames;
  std::shared_ptr<const FrameSource> source;
  std::optional<PixelMask> mask;
  bool expects_mask = false;  ///< Whether its format usually has one
  /// Whether the type's largest value marks gaps as well as overloads.
  bool marker_serves_gaps = true;
  /// Why frames that were announced cannot be read, one text for each file.
  std::vector<std::string> losses;
  /// The numbers of frames that the user took out, in order. Nobody misses them.
  std::vector<int> left_out;
  /// The other files that a master takes its frames from.
  std::vector<std::string> data_files;
};

}  // namespace friedel
