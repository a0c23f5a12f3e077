#include "scaling/restraints.h"

#include <array>

namespace friedel::scaling {
namespace {

enum Kind {
  scale_level,
  scale_slope,
  scale_curvature,
  decay_level,
  decay_slope,
  decay_curvature,
  first_degree,
  kind_count = first_degree + highest_harmonic_degree,
};

/// Typical standard deviations, in the logarithm of the scale. They stand where the data say nothing.
constexpr std::array<double, kind_count> typical{1, 0.2, 0.01, 0.1, 0.2, 0.01, 0.01, 0.01, 0.003, 0.003, 0.001, 0.001};

/// The typical value counts as this many well determined restraints of its kind.
constexpr double typical_weight = 0.25;

}  // namespace

double Restraints::Restraint::apply(std::span<const double> values) const {
  double sum = 0;
  for (const auto& [index, factor] : terms) sum += factor * values[index];
  return sum;
}

Restraints::Restraints(const ScaleModel& start) {
  for (const double sigma : typical) variances_.push_back(sigma * sigma);
  for (const SweepLayout& layout : start.layouts) {
    add_curve(layout.scale, scale_level, start.parameters[layout.scale.first]);
    add_curve(layout.decay, decay_level, 0);
    for (int degree = 1; degree <= layout.harmonic_degree; ++degree) {
      for (int i = 0; i <= 2 * degree; ++i) {
        const int index = layout.first_harmonic + harmonic_count(degree - 1) + i;
        restraints_.push_back({first_degree + degree - 1, {{index, harmonic_rms(degree, (i + 1) / 2)}}});
      }
    }
  }
}

void Restraints::add_curve(Curve curve, int level_kind, double level) {
  if (curve.count == 0) return;
  const int last = curve.first + curve.count - 1;
  Restraint mean{level_kind, {}, level};
  for (int i = curve.first; i <= last; ++i) mean.terms.emplace_back(i, 1.0 / curve.count);
  restraints_.push_back(mean);
  if (curve.count > 1) restraints_.push_back({level_kind + 1, {{curve.first, -1}, {last, 1}}});
  for (int i = curve.first + 1; i < last; ++i) {
    restraints_.push_back({level_kind + 2, {{i - 1, 1}, {i, -2}, {i + 1, 1}}});
  }
}

NormalEquations Restraints::restrain(NormalEquations equations, std::span<const double> parameters) const {
  for (const Restraint& restraint : restraints_) {
    const double weight = 1 / variances_[restraint.kind], miss = restraint.target - restraint.apply(parameters);
    for (const auto& [row, down] : restraint.terms) {
      equations.right_side[row] += weight * down * miss;
      for (const auto& [column, across] : restraint.terms) {
        if (column <= row) equations.matrix(row, column) += weight * down * across;
      }
    }
  }
  return equations;
}

std::optional<std::vector<double>> Restraints::step(const NormalEquations& equations,
                                                    std::span<const double> parameters) const {
  const NormalEquations restrained = restrain(equations, parameters);
  return solve_symmetric(restrained.matrix, restrained.right_side);
}

void Restraints::learn(const NormalEquations& equations, std::span<const double> parameters) {
  const NormalEquations restrained = restrain(equations, parameters);
  const std::optional<SquareMatrix> covariance = invert_symmetric(restrained.matrix);
  if (!covariance) return;
  std::vector<double> solution(parameters.begin(), parameters.end());
  for (int row = 0; row < covariance->size(); ++row) {
    for (int column = 0; column < covariance->size(); ++column) {
      solution[row] += (*covariance)(row, column) * restrained.right_side[column];
    }
  }

  std::array<double, kind_count> squares{}, determined{};
  for (const Restraint& restraint : restraints_) {
    double variance = 0;
    for (const auto& [row, down] : restraint.terms) {
      for (const auto& [column, across] : restraint.terms) variance += down * across * (*covariance)(row, column);
    }
    squares[restraint.kind] += math::square(restraint.apply(solution) - restraint.target);
    determined[restraint.kind] += std::max(1 - variance / variances_[restraint.kind], 0.0);
  }
  for (int kind = scale_level + 1; kind < kind_count; ++kind) {
    variances_[kind] =
        (squares[kind] + typical_weight * math::square(typical[kind])) / (determined[kind] + typical_weight);
  }
}

}  // namespace friedel::scaling
