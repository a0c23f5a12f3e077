#include "scaling/stills/still_scaler.h"

#include <algorithm>

#include "common/model/unmerged_data.h"
#include "common/parallel.h"
#include "scaling/tally.h"
#include "symmetry/sample.h"

namespace friedel::scaling {
namespace {

constexpr int shell_count = 60;
/// Beyond two widths from the sphere, less than a seventh of the peak is recorded, and the model is least sure.
constexpr double merged_offset_squared = 4;
/// Squared deviations from which a partial loses weight, and from which it is rejected.
constexpr double suspect = 9, rejected = 49;
/// The shells' means come from about this many shots.
constexpr std::size_t surveyed_shots = 2048;

}  // namespace

StillScaler::StillScaler(const StillData& data, const Cell& cell)
    : data_(data), cell_(cell), states_(data.shots.size()) {
  const Mat3 basis = cell.reciprocal_basis();
  std::vector<double> reaches(states_.size());
  parallel_for(states_.size(), [&](std::size_t s) {
    const Shot& shot = data.shots[s];
    states_[s] = {first_parameters(shot), 0, !shot.other_cell};
    for (const Partial& partial : data.of(shot))
      reaches[s] = std::max(reaches[s], length(basis * to_vec3(partial.hkl())));
  });
  reach_ = 1.001 * std::ranges::max(reaches);
  for (int round = 0; round < 2; ++round) {
    measure_shells();
    parallel_for(states_.size(), [&](std::size_t s) { scale_roughly(s); });
  }
  measure_shells();
}

PartialityModel StillScaler::model_of(std::size_t shot, const ShotParameters& parameters) const {
  return {data_.shots[shot], data_.sweeps[data_.shots[shot].sweep].beam, parameters};
}

int StillScaler::shell_of(double inverse_d_squared) const {
  return std::min(static_cast<int>(std::sqrt(inverse_d_squared) / reach_ * shell_count), shell_count - 1);
}

void StillScaler::measure_shells() {
  enum Column { recorded, factors, variance, count, columns };
  const std::size_t stride = states_.size() / surveyed_shots + 1;
  const auto parts = map_blocks(states_.size(), 32 * stride, [&](std::size_t begin, std::size_t end) {
    Tally<columns> part(shell_count);
    for (std::size_t s = begin; s < end; ++s) {
      if (!states_[s].merged || (s % stride != 0 && s > 32)) continue;
      for_each_response(s, [&](const Partial& partial, const Response& response) {
        if (response.offset_squared > merged_offset_squared) return;
        add_row(part[shell_of(response.inverse_d_squared)],
                {partial.intensity, response.factor, partial.variance(partial.intensity), 1});
      });
    }
    return part;
  });
  shell_means_.assign(shell_count, 1);
  for (int shell = 0; shell < shell_count; ++shell) {
    std::array<double, columns> sums{};
    for (int apart = 0; apart < shell_count && sums[count] < 40; ++apart) {
      for (const Tally<columns>& part : parts) {
        if (shell + apart < shell_count) add_row(sums, part[shell + apart]);
        if (apart > 0 && apart <= shell) add_row(sums, part[shell - apart]);
      }
    }
    // A shell without signal gets what noise could hide.
    if (sums[count] > 0) shell_means_[shell] = std::max(sums[recorded], std::sqrt(sums[variance]) + 1) / sums[factors];
  }
}

void StillScaler::scale_roughly(std::size_t shot) {
  double recorded = 1, expected = 1;
  for_each_response(shot, [&](const Partial& partial, const Response& response) {
    const double mean = mean_intensity(response) * response.factor;
    const double weight = mean / (partial.variance(mean) + math::square(mean * response.flank()) + 1e-9);
    recorded += std::min(weight * partial.intensity, 30.0);
    expected += weight * mean;
  });
  states_[shot].parameters[shot_parameter::log_scale] += math::log(std::max(recorded / expected, 0.05));
}

ShotPoints StillScaler::normalised(std::size_t shot) const {
  constexpr std::size_t most_points = 200;
  ShotPoints points;
  for_each_response(shot, [&](const Partial& partial, const Response& response) {
    const double mean = mean_intensity(response) * response.factor;
    const double noise = partial.variance(mean) / (mean * mean) + math::square(0.4 * response.flank());
    if (noise > 1.5 || partial.flags != 0) return;
    // Compression about halves the differences.
    points.push_back(
        {partial.hkl(), symmetry::compressed({}, partial.intensity / mean, 0, 0).value, static_cast<float>(4 / noise)});
  });
  std::ranges::stable_sort(points, std::greater{}, &ShotPoint::weight);
  points.resize(std::min(points.size(), most_points));
  double weight = 0, weighted = 0;
  for (const ShotPoint& point : points) weight += point.weight, weighted += point.weight * point.value;
  for (ShotPoint& point : points) point.value -= static_cast<float>(weighted / weight);
  return points;
}

// Weights come from the expected intensity: a partial's own counts would favour those that fell low.
std::optional<ScaledPartial> StillScaler::scaled(const Partial& partial, const Response& response, int code) const {
  if (response.offset_squared > merged_offset_squared || code < 0) return std::nullopt;
  const double rough = roughness_ * partial.background_variance;
  // A halo that is lost in the noise would count as a measurement, and be none.
  if (response.is_halo &&
      math::square(mean_intensity(response) * response.factor) < partial.background_variance + rough)
    return std::nullopt;
  Estimate expected = expected_[code / 2];
  if (!(expected.variance > 0)) expected = {mean_intensity(response), math::square(mean_intensity(response))};
  const double per_factor = 1 / response.factor, intensity = partial.intensity * per_factor;
  const double variance = (partial.variance(expected.value * response.factor) + rough) * math::square(per_factor) +
                          math::square(error_ * response.flank()) * (math::square(expected.value) + expected.variance);
  if (!(variance > 0)) return std::nullopt;
  const double square = math::square(intensity - expected.value), usual = variance + expected.variance;
  return ScaledPartial{&partial,        code / 2,
                       intensity,       (square > suspect * usual ? suspect * usual / square : 1) / variance,
                       response.factor, square > rejected * usual};
}

void StillScaler::update_codes(std::size_t shot) {
  int* code = codes_.data() + data_.shots[shot].first;
  for (const Partial& partial : data_.of(data_.shots[shot])) *code++ = grouping_->code(setting_of(shot)(partial.hkl()));
}

const int* StillScaler::codes_of(std::size_t shot) const {
  const auto codes = std::span(codes_).subspan(data_.shots[shot].first, data_.shots[shot].count);
  for (const int code : codes) __builtin_prefetch(expected_.data() + std::max(code, 0) / 2);
  return codes.data();
}

void StillScaler::for_each_shot(std::size_t runs, const ShotVisitor& visit) const {
  const std::size_t shots_in_run = states_.size() / runs + 1;
  parallel_blocks(states_.size(), shots_in_run, [&](std::size_t begin, std::size_t end) {
    std::vector<ScaledPartial> list;
    for (std::size_t shot = begin; shot < end; ++shot) {
      if (!states_[shot].merged) continue;
      list.clear();
      const int* next_code = codes_of(shot);
      for_each_response(shot, [&](const Partial& partial, const Response& response) {
        if (const auto one = scaled(partial, response, *next_code++)) list.push_back(*one);
      });
      visit(begin / shots_in_run, shot, list);
    }
  });
}

void StillScaler::merge() {
  const auto add = [](Sums& sums, Sums more) { sums = {sums.weight + more.weight, sums.weighted + more.weighted}; };
  const auto add_shot = [&](std::span<Sums> sums, std::size_t, std::span<const ScaledPartial> partials) {
    for (const ScaledPartial& one : partials) add(sums[one.reflection], {one.weight, one.weight * one.intensity});
  };
  sums_ = add_up<Sums>(grouping_->indices.size(), add_shot, add);
}

void StillScaler::update_expectations() {
  const Mat3 basis = cell_.reciprocal_basis();
  for_each_item(sums_.size(), [&](std::size_t r) {
    const Vec3 point = basis * to_vec3(grouping_->indices[r]);
    expected_[r] = estimate(sums_[r], shell_means_[shell_of(dot(point, point))]);
  });
}

// The prior is a Gaussian with the mean and the variance of Wilson's distribution, widened for a strong reflection.
StillScaler::Estimate StillScaler::estimate(Sums sums, double shell_mean) {
  const double measured = sums.weight > 0 ? sums.weighted / sums.weight : 0;
  const double prior = 1 / (shell_mean * std::max(shell_mean, measured));
  const double variance = 1 / (sums.weight + prior);
  return {std::max(0.0, variance * (sums.weighted + prior * shell_mean)), variance};
}

}  // namespace friedel::scaling
