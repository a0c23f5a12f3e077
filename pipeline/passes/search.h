#pragma once

#include "image_analysis/spots/spot_sums.h"
#include "image_analysis/survey/background_image.h"
#include "integration/profile/wedges.h"
#include "pipeline/passes/frames.h"

namespace friedel {

/// What the search of a sweep's frames gives, with its mask, however they were shared out.
struct KnownSpots {
  std::vector<FoundSpot> spots;
  DecodeReport report;
};

/// What stays the same from frame to frame.
struct Survey {
  BackgroundImage background;
  PixelMask hot_pixels = PixelMask();
};

struct Search {
  SweepSpots found;
  Survey survey;
  Warnings warnings;
};

struct SpotQuery {
  float threshold = default_spot_threshold;
  const Wedges* wedges = nullptr;     ///< Only the spots that these enclose; null for all
  const KnownSpots* known = nullptr;  ///< Saves the search
  bool finds_centre = true;           ///< Of the background

  /// Empty for all.
  std::vector<bool> wanted_frames() const { return wedges != nullptr ? wedges->frames : std::vector<bool>{}; }
};

/// The first pass: the background, and the spots that are not part of it.
Search search_frames(const Job& job, Frames& frames, const SpotQuery& query = {});

/// The spots alone.
std::vector<Spot> search_again(const Job& job, Frames& frames, const SpotQuery& query, const Survey& survey,
                               Warnings& warnings);

/// Of a pass over all frames. Throws FileError if none could be decoded.
void report_decoding(const DecodeReport& report, const Sweep& sweep, Warnings& warnings);

Survey make_survey(const Job& job, const Frames& frames, Warnings& warnings);

/// From frames all over the sweep.
BackgroundImage survey_background(const Job& job, const Frames& frames, Warnings& warnings);

}  // namespace friedel
