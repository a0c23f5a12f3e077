#include "reader/xds/geometry.h"

namespace friedel::xds {

DetectorPlane DetectorPlane::of(const Panel& panel) {
  const PixelPosition foot = panel.pixel_position({});
  return {panel.fast,
          panel.slow,
          panel.pixel_width,
          panel.pixel_height,
          foot.x + 0.5,
          foot.y + 0.5,
          dot(panel.origin, cross(panel.fast, panel.slow))};
}

Panel DetectorPlane::whole_panel(int width, int height) const {
  const Vec3 corner = distance * cross(x_axis, y_axis) - (origin_x - 0.5) * pixel_width * x_axis -
                      (origin_y - 0.5) * pixel_height * y_axis;
  return {corner, x_axis, y_axis, pixel_width, pixel_height, width, height};
}

Panel DetectorPlane::panel(const Segment& segment) const {
  const Mat3 to_laboratory = Mat3::from_columns(x_axis, y_axis, cross(x_axis, y_axis));
  const Vec3 reference{-origin_x * pixel_width, -origin_y * pixel_height, distance};
  const Vec3 corner = reference + (segment.first_column + 0.5 - segment.origin_x) * pixel_width * segment.x_axis +
                      (segment.first_row + 0.5 - segment.origin_y) * pixel_height * segment.y_axis +
                      segment.distance * cross(segment.x_axis, segment.y_axis);
  return {.origin = to_laboratory * corner,
          .fast = to_laboratory * segment.x_axis,
          .slow = to_laboratory * segment.y_axis,
          .pixel_width = pixel_width,
          .pixel_height = pixel_height,
          .width = segment.width,
          .height = segment.height,
          .first_column = segment.first_column,
          .first_row = segment.first_row};
}

}  // namespace friedel::xds
