#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/frame_workers.h"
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

/// What a job has for all its groups.
struct ImageJob {
  const Resources& resources;
  Progress progress;
  StageClock& clock;
  Warnings warnings;
};

/// Runs the workers, under the clock, and reports the frames that they could not decode.
void pass_over(ImageJob& job, const ImageGroups& images, const ImageGroup& group, FrameWorkers& workers,
               const std::string& stage, const FrameWorkers::TaskMaker& make_task);

/// The prefix itself, or `usual` within it if it names a folder. Throws unless the files with these endings can be
/// written, and are none of `inputs`.
std::string checked_prefix(const std::string& given, const std::string& usual, const std::vector<std::string>& endings,
                           const std::vector<std::string>& inputs);

/// Those of the run so far, with the time since the program started as "total".
ImageJobReport report_of(const ImageJob& job);

}  // namespace friedel
