#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reader/data_set.h"
#include "reader/poni.h"
#include "writer/image_results.h"

// For the jobs that look at each image by itself.
namespace friedel {

struct ImageInput {
  std::vector<std::string> inputs;
  HeaderOverrides overrides;
  std::string poni_file;  ///< Empty for the headers' geometry
};

/// Consecutive images that share a geometry, a mask and a kind of pixel, from however many series. None is missing.
struct ImageGroup {
  Experiment experiment;  ///< Without a scan or a goniometer
  PixelMask mask;
  std::shared_ptr<const FrameSource> frames;
  std::size_t first_image = 0;  ///< In ImageGroups::names
  int count = 0;
};

struct ImageGroups {
  std::vector<ImageGroup> groups;
  std::vector<ImageName> names;
  std::vector<std::string> paths;  ///< Of the files that are read
  int first_number = 1;            ///< Where the numbering starts, be that image missing or not
  bool calibrated_with_parallax = false;
  Warnings warnings;
};

/// Single images among `not_images`, such as a dark image in the frames' folder, are left out, as is the mask.
ImageGroups open_images(const ImageInput& input, bool needs_wavelength, std::vector<std::string> not_images = {});

}  // namespace friedel
