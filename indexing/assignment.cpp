#include "indexing/assignment.h"

#include <algorithm>

#include "common/parallel.h"
#include "indexing/spot_sample.h"

namespace friedel::indexing {
namespace {

constexpr double largest_misfit = 0.3;
constexpr std::size_t block = 256;

int count_explained(const GeometryModel& model, const Observations& observations) {
  return static_cast<int>(std::ranges::count_if(explain_all(predictors_of(model), observations), is_indexed));
}

}  // namespace

Observations assign_indices(const std::vector<Predictor>& predictors, const ErrorModel& errors,
                            const Observations& observations) {
  return concatenate(map_blocks(observations.size(), block, [&](std::size_t begin, std::size_t end) {
    Observations indexed;
    indexed.reserve(end - begin);
    for (Observation seen : std::span(observations).subspan(begin, end - begin)) {
      const IndexGuess guess = predictors[seen.sweep].guess_index(seen, std::sqrt(errors.angle_variance(seen)));
      seen.hkl = guess.hkl;
      if (guess.misfit < largest_misfit && is_indexed(seen)) indexed.push_back(seen);
    }
    return indexed;
  }));
}

std::optional<Prediction> explain(const Predictor& predictor, Observation& seen) {
  constexpr double least_angle_sigma = math::radians(0.02);
  const double angle_variance = seen.slicing_variance + seen.angle_variance + math::square(0.5 * seen.rocking_width) +
                                math::square(least_angle_sigma / seen.zeta);
  const IndexGuess guess = predictor.guess_index(seen, std::sqrt(angle_variance));
  seen.hkl = guess.hkl;
  if (!(guess.misfit < largest_misfit) || !is_indexed(seen)) return std::nullopt;
  const std::optional<Prediction> prediction = predictor.predict(seen);
  if (!prediction) return std::nullopt;
  const Vec3 residual = prediction->residual;
  const bool in_place = math::square(residual.x) + math::square(residual.y) < math::square(1.2 + seen.radius);
  const bool in_time =
      math::square(residual.z) < 9 * (angle_variance + math::square(0.5 * prediction->radians_per_pixel));
  return in_place && in_time ? prediction : std::nullopt;
}

Observations explain_all(const std::vector<Predictor>& predictors, Observations observations) {
  parallel_blocks(observations.size(), block, [&](std::size_t begin, std::size_t end) {
    for (Observation& seen : std::span(observations).subspan(begin, end - begin)) {
      if (!explain(predictors[seen.sweep], seen)) seen.hkl = {};
    }
  });
  return observations;
}

Agreement measure_agreement(const GeometryModel& model, const Observations& observations) {
  constexpr std::size_t sample_size = 1000, choice = 8;
  const Observations sample = without_ice(thinned(observations, sample_size, choice));
  Agreement agreement{static_cast<int>(sample.size()), count_explained(model, sample)};
  for (int axis = 0; axis < 3; ++axis) {
    GeometryModel displaced = model;
    displaced.shared[parameter::index_offset + axis] = 0.5;
    agreement.by_chance = std::max(agreement.by_chance, count_explained(displaced, sample));
  }
  return agreement;
}

}  // namespace friedel::indexing
