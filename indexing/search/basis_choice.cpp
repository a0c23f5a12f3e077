#include "indexing/search/basis_choice.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "indexing/lattice.h"

namespace friedel::indexing {
namespace {

constexpr double index_tolerance = 0.22;

bool is_near_whole(double index) { return std::fabs(index - math::detail::nearest(index)) < index_tolerance; }

// A bit for each point.
std::vector<std::uint64_t> points_on_planes(const PointCloud& cloud, const LatticeVector& planes) {
  std::vector<std::uint64_t> bits((cloud.points().size() + 63) / 64);
  for (std::size_t i = 0; i < cloud.points().size(); ++i) {
    bits[i / 64] |= std::uint64_t{is_near_whole(dot(planes.vector, cloud.points()[i]) - planes.offset)} << (i % 64);
  }
  return bits;
}

struct Triple {
  Mat3 axes;
  double volume = 0, least_order = 0;
  int fitting = 0;
};

std::vector<Triple> triples_of(const PointCloud& cloud, const std::vector<LatticeVector>& vectors) {
  std::vector<std::vector<std::uint64_t>> bits;
  for (const LatticeVector& vector : vectors) bits.push_back(points_on_planes(cloud, vector));
  std::vector<Triple> triples;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      for (std::size_t k = 0; k < j; ++k) {
        const Mat3 axes = Mat3::from_rows(vectors[i].vector, vectors[j].vector, vectors[k].vector);
        Triple triple{axes, std::fabs(determinant(axes)),
                      std::min({vectors[i].order, vectors[j].order, vectors[k].order})};
        if (triple.volume < 0.03 * length(axes[0]) * length(axes[1]) * length(axes[2])) continue;
        for (std::size_t w = 0; w < bits[i].size(); ++w)
          triple.fitting += std::popcount(bits[i][w] & bits[j][w] & bits[k][w]);
        triples.push_back(triple);
      }
    }
  }
  return triples;
}

// Three vectors of one lattice plane, each with its error, reduce to a cell with one axis of almost no length.
bool spans_space(const PointCloud& cloud, const Triple& triple) {
  const Mat3 axes = reducing_change(triple.axes) * triple.axes;
  return std::ranges::all_of(axes.rows, [&](Vec3 axis) {
    const LatticeVector planes = cloud.measure(axis);
    return planes.order > 0.4 * triple.least_order && !cloud.is_flat_along(planes);
  });
}

// The cell is a multiple of the true one if a vector to a point inside it orders the spots as well as its axes do.
std::optional<Mat3> smaller_cell(const PointCloud& cloud, const Mat3& axes) {
  double order = 0;
  for (const Vec3& axis : axes.rows) order += cloud.measure(axis).order / 3;
  for (const int prime : {2, 3, 5}) {
    for (const IndexRule& rule : index_rules(prime)) {
      if (cloud.measure(to_vec3(rule.row) * axes / prime).order < 0.75 * order) continue;
      const Mat3 smaller = rule.change() * axes;
      if (spans_space(cloud, {smaller, 0, order})) return reducing_change(smaller) * smaller;
    }
  }
  return std::nullopt;
}

bool stands_out(const PointCloud& cloud, double order) {
  return order * order * static_cast<double>(cloud.points().size()) > 30;
}

std::optional<Basis> primitive_basis(const PointCloud& cloud, const Mat3& axes) {
  Basis basis = Basis::fitted(cloud, reducing_change(axes) * axes);
  for (int round = 0; round < 6; ++round) {
    const std::optional<Mat3> smaller = smaller_cell(cloud, basis.axes);
    if (!smaller) break;
    basis = Basis::fitted(cloud, *smaller);
  }
  const auto is_flat = [&](Vec3 axis) { return cloud.is_flat_along(cloud.measure(axis)); };
  if (!(determinant(basis.axes) > 0) || std::ranges::any_of(basis.axes.rows, is_flat)) return std::nullopt;
  return basis;
}

// `triples` are in the order of preference.
template <class Predicate>
std::optional<Triple> first_valid(const PointCloud& cloud, const std::vector<Triple>& triples,
                                  const Predicate& wanted) {
  int tries_left = 200;
  for (const Triple& triple : triples) {
    if (!wanted(triple)) continue;
    if (spans_space(cloud, triple)) return triple;
    if (--tries_left == 0) break;
  }
  return std::nullopt;
}

std::vector<Basis> choose_bases(const PointCloud& cloud, const std::vector<LatticeVector>& vectors) {
  std::vector<Triple> triples = triples_of(cloud, vectors);
  std::ranges::stable_sort(triples, std::greater{}, &Triple::fitting);
  const std::optional<Triple> fullest = first_valid(cloud, triples, [](const Triple&) { return true; });
  if (!fullest) return {};
  std::ranges::stable_sort(triples, {}, &Triple::volume);
  const auto is_as_full = [&](const Triple& triple) { return triple.fitting >= 0.9 * fullest->fitting; };
  const std::optional<Basis> full =
      primitive_basis(cloud, first_valid(cloud, triples, is_as_full).value_or(*fullest).axes);
  if (!full) return {};

  const std::optional<Triple> part = first_valid(cloud, triples, [&](const Triple& triple) {
    return 1.8 * triple.volume < determinant(full->axes) && triple.fitting > 0.35 * full->fitting &&
           triple.least_order > 0.3 * fullest->least_order && stands_out(cloud, triple.least_order);
  });
  const std::optional<Basis> small = part ? primitive_basis(cloud, part->axes) : std::nullopt;
  return small ? std::vector{*small, *full} : std::vector{*full};
}

// Of the plane of the two shortest vectors that stand out.
std::optional<Vec3> normal_of_plane(std::vector<LatticeVector> vectors) {
  std::erase_if(vectors, [best = vectors[0].order](const LatticeVector& vector) { return vector.order < 0.7 * best; });
  std::ranges::stable_sort(vectors, {}, [](const LatticeVector& vector) { return length(vector.vector); });
  for (const LatticeVector& second : vectors) {
    const Vec3 normal = cross(unit(vectors[0].vector), unit(second.vector));
    if (length(normal) > 0.3) return unit(normal);
  }
  return std::nullopt;
}

// An axis that is too long for the hemisphere lies near the normal of the other two. A slab of the points,
// squeezed within its plane, has a smaller reach, and so brings three times the length within the FFT's range.
std::vector<LatticeVector> long_vectors_near(Vec3 normal, VectorSearch& search, const PointCloud& cloud) {
  constexpr double squeeze = 0.25, cap_angle = 0.7;
  const auto squeezed = [&](Vec3 v) { return squeeze * v + (1 - squeeze) * dot(v, normal) * normal; };
  std::vector<Vec3> slab;
  for (const Vec3& point : cloud.points()) {
    if (std::fabs(dot(point, normal)) < squeeze * cloud.reach()) slab.push_back(squeezed(point));
  }
  std::vector<LatticeVector> vectors = search.find(PointCloud(slab), {normal, cap_angle});
  vectors.resize(std::min<std::size_t>(vectors.size(), 20));
  for (LatticeVector& found : vectors) found = cloud.climb(squeezed(found.vector));
  return vectors;
}

}  // namespace

Basis Basis::fitted(const PointCloud& cloud, const Mat3& axes) {
  Basis basis;
  for (int i = 0; i < 3; ++i) {
    const LatticeVector axis = cloud.climb(axes[i]);
    basis.axes[i] = axis.vector;
    basis.offset[i] = axis.offset;
  }
  basis.fitting =
      static_cast<int>(std::ranges::count_if(cloud.points(), [&](Vec3 point) { return basis.fits(point); }));
  return basis;
}

bool Basis::fits(Vec3 point) const {
  const Vec3 index = axes * point - offset;
  return is_near_whole(index.x) && is_near_whole(index.y) && is_near_whole(index.z);
}

std::vector<Basis> find_bases(VectorSearch& search, const PointCloud& cloud) {
  std::vector<LatticeVector> vectors = search.find(cloud);
  if (vectors.empty()) return {};
  const std::vector<Basis> bases = choose_bases(cloud, vectors);
  // The order of the best vector is about the share of the points that belong to its lattice.
  const double expected = vectors[0].order * static_cast<double>(cloud.points().size());
  const int fitting = bases.empty() ? 0 : bases.back().fitting;
  const std::optional<Vec3> normal = normal_of_plane(vectors);
  if (!stands_out(cloud, vectors[0].order) || !normal || fitting > 0.7 * expected) return bases;

  vectors.resize(std::min<std::size_t>(vectors.size(), 20));
  for (const LatticeVector& vector : long_vectors_near(*normal, search, cloud)) vectors.push_back(vector);
  const std::vector<Basis> longer = choose_bases(cloud, vectors);
  return !longer.empty() && longer.back().fitting > 1.2 * fitting ? longer : bases;
}

}  // namespace friedel::indexing
