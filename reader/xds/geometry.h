#pragma once

#include "common/model/detector.h"

/// XDS's conventions, which XDS.INP and its reflection files share.
namespace friedel::xds {

/// To the imgCIF frame from XDS's usual one, in which the beam travels along +z.
constexpr Vec3 from_usual_frame(Vec3 vector) { return {vector.x, -vector.y, -vector.z}; }

/// A flat rectangle of pixels, in terms of the detector's own axes. The default is the detector's plane itself.
struct Segment {
  int first_column = 0, first_row = 0, width = 0, height = 0;  ///< From 0
  Vec3 x_axis{1, 0, 0}, y_axis{0, 1, 0};
  double origin_x = 0, origin_y = 0, distance = 0;
};

struct DetectorPlane {
  Vec3 x_axis{1, 0, 0}, y_axis{0, -1, 0};  ///< Unit vectors in the imgCIF frame
  double pixel_width = 0, pixel_height = 0;
  /// The foot of the normal from the sample, in pixels that put the first one's centre at 1, 1.
  double origin_x = 0, origin_y = 0;
  double distance = 0;  ///< Along x × y, so it is negative where that points to the sample

  static DetectorPlane of(const Panel& panel);

  Panel whole_panel(int width, int height) const;
  Panel panel(const Segment& segment) const;
};

}  // namespace friedel::xds
