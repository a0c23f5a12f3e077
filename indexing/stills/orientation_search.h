#pragma once

#include <cstddef>
#include <cstdint>

#include "common/math/vec3.h"

// The search for a known cell's orientation, shared by both back ends. One axis is tried in all directions, and the
// cell is then turned about the best of them. Spots and axes are 16-bit integers whose product is an index in
// 65,536ths, so that overflow leaves just the distance from a whole index, and every processor gets the same.
namespace friedel::indexing {

inline constexpr int most_search_points = 128;
/// The length of a task's longest point.
inline constexpr double search_reach = 2048, index_unit = 65536;
/// The hemisphere is cut into bands, each of which gives its best vector; the best of these are turned about.
inline constexpr int search_bands = 64, turned_vectors = 8;
/// Each vector is taken in both senses, and each quarter of a turn gives an orientation.
inline constexpr int orientations_per_task = turned_vectors * 8;
inline constexpr int fewest_directions = 4096, most_directions = 65536, most_turns = 4096;

struct ShortVector {
  std::int16_t x = 0, y = 0, z = 0;

  FRIEDEL_HD static ShortVector nearest(Vec3 v) {
    const auto whole = [](double value) { return static_cast<std::int16_t>(math::detail::nearest(value)); };
    return {whole(v.x), whole(v.y), whole(v.z)};
  }
  FRIEDEL_HD Vec3 real() const { return {1.0 * x, 1.0 * y, 1.0 * z}; }
  bool operator==(const ShortVector&) const = default;
};

struct OrientationTask {
  ShortVector points[most_search_points];
  int count = 0;
  Mat3 axes;                           ///< Rows; the first lies along z, and none is longer than 30,000
  int directions = fewest_directions;  ///< A power of two
  int turns = 256;                     ///< A power of two, from 128
};

struct ScoredVector {
  ShortVector vector;
  std::int16_t misfit = INT16_MAX;
};

struct Orientation {
  ShortVector axes[3];
  std::int16_t misfit = INT16_MAX;

  bool operator==(const Orientation&) const = default;
};

/// Unit vectors times 2^14: a circle in `most_turns` steps, then a hemisphere for each allowed number of directions.
FRIEDEL_HD constexpr int hemisphere_start(int directions) { return most_turns + directions - fewest_directions; }

/// Vectors that are scored together, laid out for vector instructions.
struct VectorBatch {
  static constexpr int size = 32;
  std::int16_t x[size], y[size], z[size];

  FRIEDEL_HD void set(int i, int new_x, int new_y, int new_z) {
    x[i] = static_cast<std::int16_t>(new_x);
    y[i] = static_cast<std::int16_t>(new_y);
    z[i] = static_cast<std::int16_t>(new_z);
  }
  FRIEDEL_HD ShortVector operator[](int i) const { return {x[i], y[i], z[i]}; }
};

/// How far a point's index is from a whole number, in 512ths.
FRIEDEL_HD inline std::int16_t index_error(ShortVector point, std::int16_t x, std::int16_t y, std::int16_t z) {
  const auto phase = static_cast<std::int16_t>(point.x * x + point.y * y + point.z * z);
  return static_cast<std::int16_t>(static_cast<std::int16_t>(phase ^ (phase >> 15)) >> 7);
}

/// Beyond a limit, a point belongs to another lattice or to none, and counts the same wherever it lies.
FRIEDEL_HD inline std::int16_t at_most(std::int16_t error, std::int16_t limit) { return error < limit ? error : limit; }

FRIEDEL_HD inline void keep_best(const OrientationTask& task, const VectorBatch& batch, ScoredVector& best) {
  std::int16_t misfits[VectorBatch::size] = {};
  for (int p = 0; p < task.count; ++p) {
    const ShortVector point = task.points[p];
    for (int i = 0; i < VectorBatch::size; ++i) {
      misfits[i] += at_most(index_error(point, batch.x[i], batch.y[i], batch.z[i]), 170);
    }
  }
  for (int i = 0; i < VectorBatch::size; ++i) {
    if (misfits[i] < best.misfit) best = {batch[i], misfits[i]};
  }
}

/// For each band of each task: the best place for the first axis.
struct SearchBand {
  const OrientationTask* tasks;
  const ShortVector* table;
  ScoredVector* vectors;

  FRIEDEL_HD void operator()(std::size_t index) const {
    const OrientationTask& task = tasks[index / search_bands];
    const int in_band = task.directions / search_bands, reach = static_cast<int>(task.axes[0].z);
    const ShortVector* directions = table + hemisphere_start(task.directions) + index % search_bands * in_band;
    ScoredVector best;
    VectorBatch batch;
    for (int first = 0; first < in_band; first += VectorBatch::size) {
      for (int i = 0; i < VectorBatch::size; ++i) {
        const ShortVector along = directions[first + i];
        batch.set(i, along.x * reach >> 14, along.y * reach >> 14, along.z * reach >> 14);
      }
      keep_best(task, batch, best);
    }
    // A still's points are nearly flat, so steps along the beam are longer.
    for (int step = 5; step > 0; --step) {
      const ShortVector from = best.vector;
      const int across = (step + 1) / 2, along = step * step / 2 + 2;
      for (int i = 0; i < VectorBatch::size; ++i) {
        batch.set(i, from.x + (i % 3 - 1) * across, from.y + (i / 3 % 3 - 1) * across, from.z + (i / 9 - 1) * along);
      }
      keep_best(task, batch, best);
    }
    vectors[index] = best;
  }
};

/// For each orientation of each task: the best turn of the cell about one of the bands' vectors.
struct TurnCell {
  const OrientationTask* tasks;
  const ShortVector* table;
  const ScoredVector* vectors;
  Orientation* orientations;

  FRIEDEL_HD void operator()(std::size_t index) const {
    const std::size_t number = index / orientations_per_task;
    const OrientationTask& task = tasks[number];
    const int part = static_cast<int>(index % orientations_per_task), stride = most_turns / task.turns;
    const Vec3 found = (part / 4 % 2 == 0 ? 1 : -1) * ranked(vectors + number * search_bands, part / 8).real();
    Orientation best;
    if (dot(found, found) > 0) {
      const Vec3 z = unit(found), x = perpendicular(z), y = cross(z, x);
      const Circle second(task.axes[1], x, y, z), third(task.axes[2], x, y, z);
      for (int turn = 0; turn < task.turns / 4; turn += VectorBatch::size) {
        const ShortVector* angles = table + (part % 4 * task.turns / 4 + turn) * stride;
        keep_best_turn(task, ShortVector::nearest(found), second.at(angles, stride), third.at(angles, stride), best);
      }
    }
    orientations[index] = best;
  }

 private:
  /// The path of an axis as the cell turns.
  struct Circle {
    FRIEDEL_HD Circle(Vec3 axis, Vec3 x, Vec3 y, Vec3 z)
        : centre(ShortVector::nearest(axis.z * z)),
          start(ShortVector::nearest(axis.x * x + axis.y * y)),
          ahead(ShortVector::nearest(axis.x * y - axis.y * x)) {}

    FRIEDEL_HD VectorBatch at(const ShortVector* angles, int stride) const {
      VectorBatch batch;
      for (int i = 0; i < VectorBatch::size; ++i, angles += stride) {
        const auto mix = [&](int a, int b) { return (a * angles->x + b * angles->y + (1 << 13)) >> 14; };
        batch.set(i, centre.x + mix(start.x, ahead.x), centre.y + mix(start.y, ahead.y),
                  centre.z + mix(start.z, ahead.z));
      }
      return batch;
    }

    ShortVector centre, start, ahead;
  };

  FRIEDEL_HD static ShortVector ranked(const ScoredVector* bands, int rank) {
    int key = -1;
    for (int taken = 0; taken <= rank; ++taken) {
      int next = INT32_MAX;
      for (int band = 0; band < search_bands; ++band) {
        const int own = bands[band].misfit * search_bands + band;
        next = own > key && own < next ? own : next;
      }
      key = next;
    }
    return bands[key % search_bands].vector;
  }

  FRIEDEL_HD static void keep_best_turn(const OrientationTask& task, ShortVector first, const VectorBatch& second,
                                        const VectorBatch& third, Orientation& best) {
    constexpr std::int16_t limit = 250;
    std::int16_t misfits[VectorBatch::size] = {};
    for (int p = 0; p < task.count; ++p) {
      const ShortVector point = task.points[p];
      const std::int16_t fixed = index_error(point, first.x, first.y, first.z);
      for (int i = 0; i < VectorBatch::size; ++i) {
        misfits[i] +=
            at_most(static_cast<std::int16_t>(fixed + index_error(point, second.x[i], second.y[i], second.z[i]) +
                                              index_error(point, third.x[i], third.y[i], third.z[i])),
                    limit);
      }
    }
    for (int i = 0; i < VectorBatch::size; ++i) {
      if (misfits[i] < best.misfit) best = {{first, second[i], third[i]}, misfits[i]};
    }
  }
};

}  // namespace friedel::indexing
