#pragma once

#include "scaling/engine/basis.h"
#include "scaling/engine/weighing.h"

// Gauss-Newton equations for the scale parameters, with each reflection's two intensities eliminated. Their mean is
// free, and their difference is restrained by the shell's anomalous variance: Friedel mates tie the scales together
// as far as the anomalous signal allows.
namespace friedel::scaling {

/// The factors of one sample's design row: in the matrix, in the right side, and in the two vectors whose outer
/// products the elimination takes from the matrix.
struct FitTerm {
  double curvature, gradient, of_mean, of_difference;
};

/// For each sample: its design row.
struct FillDesignRow {
  const Sample* samples;
  const SweepLayout* layouts;
  DesignRow* rows;

  FRIEDEL_HD void operator()(std::size_t i) const { fill_design_row(samples[i], layouts[samples[i].sweep], rows[i]); }
};

/// For each reflection: its samples' terms.
struct FindFitTerms {
  const Sample* samples;
  const Reflection* reflections;
  const ShellPrior* priors;
  const ScaledSample* scaled;
  const ReflectionMeans* means;
  FitTerm* terms;

  FRIEDEL_HD void operator()(std::size_t index) const {
    const Reflection reflection = reflections[index];
    const std::size_t end = reflection.first + reflection.count;
    HandSums sums;
    for (std::size_t i = reflection.first; i < end; ++i) {
      terms[i] = {};
      if (robust_weight(i) > 0) sums.add(samples[i].hand, robust_weight(i), scaled[i].intensity);
    }
    if (sums.total_count() < 2 || !(sums.mean() > 0)) return;

    const double mean = sums.mean(), total = sums.total_weight();
    const double difference_weight = sums.weight[0] * sums.weight[1] / total;
    const double ratio = difference_weight * priors[reflection.shell].anomalous_variance * means[index].expected;
    const double believed = ratio / (1 + ratio);  // The share of the measured difference that is signal
    const double per_mean = 1 / std::sqrt(total), per_difference = std::sqrt(difference_weight * believed);
    for (std::size_t i = reflection.first; i < end; ++i) {
      const double weight = robust_weight(i);
      if (!(weight > 0)) continue;
      const int hand = samples[i].hand;
      const double fitted = mean + believed * (sums.mean(hand) - mean), slope = weight * mean;
      terms[i] = {slope * mean, slope * (scaled[i].intensity - fitted), slope * per_mean,
                  (hand == 0 ? slope : -slope) * per_difference / sums.weight[hand]};
    }
  }

 private:
  /// Outliers keep a little weight, so that a stretch whose scale is still far off can pull it back.
  FRIEDEL_HD double robust_weight(std::size_t i) const {
    constexpr double knee = 2.5 * 2.5;
    if (scaled[i].verdict != Verdict::accepted && scaled[i].verdict != Verdict::outlier) return 0;
    const double square = math::square<double>(scaled[i].deviation);
    return square > knee ? scaled[i].weight * knee / square : scaled[i].weight;
  }
};

/// One chunk's sums, in rows of `stride` values: the matrix, the right side, and two rows of scratch.
struct ChunkShape {
  int stride;  ///< The number of parameters, rounded up to a multiple of four

  FRIEDEL_HD std::size_t row(int index) const { return static_cast<std::size_t>(index) * stride; }
  FRIEDEL_HD std::size_t result_size() const { return row(stride + 1); }
  FRIEDEL_HD std::size_t size() const { return row(stride + 3); }
};

/// For each chunk of reflections, by a team of threads: adds its lower triangle and its right side to zeroed sums.
/// Every element takes its terms in the samples' order, whichever thread adds them.
struct AccumulateChunk {
  const Reflection* reflections;
  const std::uint32_t* chunk_starts;
  const DesignRow* rows;
  const FitTerm* terms;
  ChunkShape shape;
  double* sums;

  template <class Team>
  FRIEDEL_HD void operator()(std::size_t chunk, const Team& team) const {
    double* matrix = sums + chunk * shape.size();
    for (std::size_t r = chunk_starts[chunk]; r < chunk_starts[chunk + 1]; ++r) {
      for (std::size_t i = reflections[r].first; i < reflections[r].first + reflections[r].count; ++i) {
        if (terms[i].curvature > 0) add_sample(rows[i], terms[i], matrix, team);
      }
      eliminate_intensities(matrix, team);
    }
  }

 private:
  /// Adds the outer product of `down` and `across` to the tile at `corner`.
  FRIEDEL_HD void add_tile(double* corner, const double* down, int height, const double* across, int width) const {
    for (int row = 0; row < height; ++row) {
      double* out = corner + shape.row(row);
      for (int column = 0; column < width; ++column) out[column] += down[row] * across[column];
    }
  }

  template <class Team>
  FRIEDEL_HD void add_sample(const DesignRow& row, FitTerm term, double* matrix, const Team& team) const {
    double *right_side = matrix + shape.row(shape.stride), *mean = right_side + shape.stride;
    double* difference = mean + shape.stride;
    for (int q = team.row(); q < row.count; q += team.rows()) {
      const Quad& quad = row.quads[q];
      double down[4];
      for (int k = 0; k < 4; ++k) down[k] = term.curvature * quad.values[k];
      for (int p = team.column(); p <= q; p += team.columns()) {
        const Quad& other = row.quads[p];
        const double across[4] = {other.values[0], other.values[1], other.values[2], other.values[3]};
        double* corner = matrix + shape.row(quad.first) + other.first;
        if (quad.count == 4 && other.count == 4) {
          add_tile(corner, down, 4, across, 4);  // Constant bounds let the compiler use vector instructions
        } else {
          add_tile(corner, down, quad.count, across, other.count);
        }
      }
      for (int k = team.column(); k < quad.count; k += team.columns()) {
        right_side[quad.first + k] += term.gradient * quad.values[k];
        mean[quad.first + k] += term.of_mean * quad.values[k];
        difference[quad.first + k] += term.of_difference * quad.values[k];
      }
    }
    team.synchronise();
  }

  template <class Team>
  FRIEDEL_HD void eliminate_intensities(double* matrix, const Team& team) const {
    double *mean = matrix + shape.row(shape.stride + 1), *difference = mean + shape.stride;
    for (double* vector = mean; vector <= difference; vector += shape.stride) {
      for (int row = 4 * team.row(); row < shape.stride; row += 4 * team.rows()) {
        if (is_zero(vector + row)) continue;
        const double down[4] = {-vector[row], -vector[row + 1], -vector[row + 2], -vector[row + 3]};
        for (int column = 4 * team.column(); column <= row; column += 4 * team.columns()) {
          const double across[4] = {vector[column], vector[column + 1], vector[column + 2], vector[column + 3]};
          if (!is_zero(across)) add_tile(matrix + shape.row(row) + column, down, 4, across, 4);
        }
      }
    }
    team.synchronise();
    const int threads = team.rows() * team.columns();
    for (int k = team.row() * team.columns() + team.column(); k < 2 * shape.stride; k += threads) mean[k] = 0;
    team.synchronise();
  }

  FRIEDEL_HD static bool is_zero(const double* four) {
    return four[0] == 0 && four[1] == 0 && four[2] == 0 && four[3] == 0;
  }
};

/// For each element of the result: the chunks' sum, in their order.
struct AddChunks {
  const double* sums;
  std::size_t chunk_count;
  ChunkShape shape;
  double* result;

  FRIEDEL_HD void operator()(std::size_t element) const {
    double total = 0;
    for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) total += sums[chunk * shape.size() + element];
    result[element] = total;
  }
};

}  // namespace friedel::scaling
