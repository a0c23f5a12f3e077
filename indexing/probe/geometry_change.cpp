#include "indexing/probe/geometry_change.h"

namespace friedel::indexing {

Experiment GeometryChange::applied_to(Experiment experiment) const {
  if (centre_shift.x != 0 || centre_shift.y != 0) {
    const PixelPosition centre = experiment.beam_centre();
    experiment.set_beam_centre({centre.x + centre_shift.x, centre.y + centre_shift.y});
  }
  if (axis_quarter_turns != 0) {
    const Vec3 axis = experiment.goniometer.rotation_axis();
    const math::SinCos quarter{axis_quarter_turns == 1 ? 1.0 : -1.0, 0};
    experiment.goniometer.set_rotation_axis(axis_quarter_turns == 2 ? -axis
                                                                    : rotate(axis, experiment.beam.direction, quarter));
  }
  if (distance_factor != 1) experiment.set_distance(distance_factor * experiment.distance());
  return experiment;
}

}  // namespace friedel::indexing
