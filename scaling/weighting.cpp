#include "scaling/weighting.h"

#include "scaling/tally.h"

namespace friedel::scaling {
namespace {

enum {
  reflections,
  total_intensity,
  variance,
  anomalous_excess,
  anomalous_weight,
  repeats_in_hand,
  repeats,
  shell_columns,
};

Tally<shell_columns> sum_shells(const GroupedData& data, std::span<const ReflectionMeans> means,
                                std::span<const ShellPrior> priors) {
  return tally<shell_columns>(means.size(), priors.size(), [&](std::size_t r, auto& shells) {
    const ReflectionMeans& of = means[r];
    const Reflection& reflection = data.reflections[r];
    const double count = of.count[0] + of.count[1], weight = static_cast<double>(of.weight[0]) + of.weight[1];
    if (count == 0) return;
    auto& sums = shells[reflection.shell];
    const double mean = of.mean[0] * (of.weight[0] / weight) + of.mean[1] * (of.weight[1] / weight);
    const bool paired = of.count[0] > 0 && of.count[1] > 0;
    sums[reflections] += 1;
    sums[total_intensity] += mean / reflection.epsilon;
    sums[variance] += 1 / weight;
    sums[repeats] += count - 1;
    sums[repeats_in_hand] += count - (paired ? 2 : 1);
    if (!paired || data.samples[reflection.first].on_ice_ring) return;
    // Weighted regression of the squared difference, less its noise, on the intensity.
    const double noise = 1.0 / of.weight[0] + 1.0 / of.weight[1];
    const double usual = noise + static_cast<double>(priors[reflection.shell].anomalous_variance) * of.expected;
    const double square = std::min(math::square<double>(of.mean[0] - of.mean[1]), 16 * usual);
    sums[anomalous_excess] += (square - noise) * of.expected / (usual * usual);
    sums[anomalous_weight] += math::square(of.expected / usual);
  });
}

/// The factors that Fisher scoring gives, as if each source had also been seen a few times at its typical value.
/// Like any other, those readings count as three sigmas off at most.
std::vector<double> variance_factors(const VarianceSums& sums, const VarianceModel& current) {
  constexpr double prior_freedom[variance_source_count] = {20, 2, 2, 2};
  SquareMatrix matrix(variance_source_count);
  std::vector<double> right_side(variance_source_count);
  for (int k = 0; k < variance_source_count; ++k) {
    for (int j = 0; j <= k; ++j) matrix(k, j) = sums.matrix[k][j];
    matrix(k, k) += prior_freedom[k];
    const double typical_square = Weighting::typical.coefficients[k] / current.coefficients[k];
    right_side[k] = sums.right_side[k] + prior_freedom[k] * std::min(typical_square, 9.0);
  }
  return solve_symmetric(matrix, right_side).value_or(std::vector<double>(variance_source_count, 1));
}

}  // namespace

ErrorModel Weighting::error_model() const {
  const double* coefficient = variances.coefficients;
  return {std::sqrt(coefficient[counting]), std::sqrt(coefficient[proportional] / coefficient[counting]),
          degrees_of_freedom >= 30};
}

double refine_weighting(ScalingEngine& engine, const GroupedData& data, Selection selection, Weighting& weighting) {
  weighting.priors.resize(data.shell_count);
  const Tally<shell_columns> shells =
      sum_shells(data, engine.weigh(weighting.variances, weighting.priors), weighting.priors);
  std::array<double, shell_columns> all{};
  for (const auto& shell : shells) add_row(all, shell);
  // Without repeats of one hand, errors and anomalous differences cannot be told apart, and all count as errors.
  const bool mates_together = all[repeats_in_hand] < std::min(300.0, 0.5 * all[repeats]) || all[repeats] < 100;

  for (std::size_t s = 0; s < shells.size(); ++s) {
    const auto& sums = shells[s];
    ShellPrior& prior = weighting.priors[s];
    if (selection == Selection::all && sums[reflections] >= 10) {
      const double mean = std::max(sums[total_intensity], std::sqrt(sums[variance])) / sums[reflections];
      prior.mean_intensity = static_cast<float>(mean);
    }
    const bool anomalous = !mates_together && sums[anomalous_excess] > 0;
    prior.anomalous_variance = anomalous ? static_cast<float>(sums[anomalous_excess] / sums[anomalous_weight]) : 0;
  }

  const VarianceSums sums = engine.variance_sums(mates_together);
  const std::vector<double> factors = variance_factors(sums, weighting.variances);
  weighting.degrees_of_freedom = sums.degrees_of_freedom;
  // Copies of one measurement agree perfectly, and would drive the sigmas to zero.
  constexpr double lowest[variance_source_count] = {0.01, 1e-8, 1e-4, 1e-4};
  double change = 0;
  for (int k = 0; k < variance_source_count; ++k) {
    double& coefficient = weighting.variances.coefficients[k];
    const double factor = std::max(std::clamp(factors[k], 1.0 / 16, 16.0), lowest[k] / coefficient);
    coefficient *= factor;
    if (k == counting || k == proportional) change = std::max(change, std::fabs(factor - 1));
  }
  return change;
}

}  // namespace friedel::scaling
