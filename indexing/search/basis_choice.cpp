#include "indexing/search/basis_choice.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "indexing/lattice.h"

namespace friedel::indexing {
namespace {

constexpr double index_tolerance = 0.22;
constexpr double least_axis_spread = 0.3;

bool is_near_whole(double index) { return std::fabs(index - std::rint(index)) < index_tolerance; }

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
  return std::ranges::all_of(axes.rows, [&](Vec3 axis) { return cloud.spread(axis) > least_axis_spread; }) &&
         std::ranges::all_of(axes.rows,
                             [&](Vec3 axis) { return cloud.measure(axis).order > 0.4 * triple.least_order; });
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

// The cap that must hold a third axis, given the two shortest of the vectors that stand out.
std::optional<SearchCap> cap_for_third_axis(std::vector<LatticeVector> vectors) {
  if (vectors.empty()) return std::nullopt;
  std::erase_if(vectors, [best = vectors[0].order](const LatticeVector& vector) { return vector.order < 0.7 * best; });
  std::ranges::stable_sort(vectors, {}, [](const LatticeVector& vector) { return length(vector.vector); });
  for (const LatticeVector& second : vectors) {
    const Vec3 normal = cross(unit(vectors[0].vector), unit(second.vector));
    if (length(normal) > 0.3) return SearchCap{unit(normal), 0.25};
  }
  return std::nullopt;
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

std::optional<Basis> choose_basis(const PointCloud& cloud, const std::vector<LatticeVector>& vectors) {
  constexpr std::size_t most_tries = 200;
  std::vector<Triple> triples = triples_of(cloud, vectors);
  const auto first_valid = [&]() -> std::optional<Triple> {
    for (std::size_t i = 0; i < std::min(triples.size(), most_tries); ++i) {
      if (spans_space(cloud, triples[i])) return triples[i];
    }
    return std::nullopt;
  };
  std::ranges::stable_sort(triples, std::greater{}, &Triple::fitting);
  const std::optional<Triple> fullest = first_valid();
  if (!fullest) return std::nullopt;
  std::erase_if(triples, [&](const Triple& triple) { return triple.fitting < 0.9 * fullest->fitting; });
  std::ranges::stable_sort(triples, {}, &Triple::volume);
  const Mat3 chosen = first_valid().value_or(*fullest).axes;

  Basis basis = Basis::fitted(cloud, reducing_change(chosen) * chosen);
  for (int round = 0; round < 6; ++round) {
    const std::optional<Mat3> smaller = smaller_cell(cloud, basis.axes);
    if (!smaller) break;
    basis = Basis::fitted(cloud, *smaller);
  }
  if (!(determinant(basis.axes) > 0)) return std::nullopt;
  return basis;
}

std::optional<Basis> find_basis(VectorSearch& search, const PointCloud& cloud) {
  std::vector<LatticeVector> vectors = search.find(cloud);
  const std::optional<Basis> basis = choose_basis(cloud, vectors);
  if (vectors.empty()) return basis;
  // The order of the best vector is about the share of the points that belong to its lattice.
  const double expected = vectors[0].order * static_cast<double>(cloud.points().size());
  const bool stands_out = vectors[0].order * expected > 40;
  const std::optional<SearchCap> cap = cap_for_third_axis(vectors);
  if (!stands_out || !cap || (basis && basis->fitting > 0.7 * expected)) return basis;

  vectors.resize(std::min<std::size_t>(vectors.size(), 20));
  for (const LatticeVector& vector : search.find(cloud, *cap)) vectors.push_back(vector);
  const std::optional<Basis> second = choose_basis(cloud, vectors);
  return !basis || (second && second->fitting > basis->fitting) ? second : basis;
}

}  // namespace friedel::indexing
