#include "indexing/cell_volume_check.h"

#include <algorithm>
#include <functional>

#include "indexing/assignment.h"
#include "indexing/lattice.h"
#include "indexing/spot_sample.h"

namespace friedel::indexing {
namespace {

std::optional<Mat3> change_to_smaller_cell(const Observations& explained) {
  // The limit is loose, because change_to_larger_cell restores a class that is weak but present.
  constexpr double most_exceptions = 0.12;
  const double count = static_cast<double>(explained.size());
  if (count < 20) return std::nullopt;
  for (const int prime : {2, 3, 5, 7}) {
    for (const IndexRule& rule : index_rules(prime)) {
      int exceptions = 0;
      for (std::size_t i = 0; i < explained.size() && exceptions < most_exceptions * count; ++i) {
        exceptions += !rule.allows(explained[i].hkl);
      }
      // All indices of a thin slab of reciprocal space obey a rule by having one value.
      const auto level = [&](const Observation& seen) { return dot(to_vec3(rule.row), to_vec3(seen.hkl)); };
      const auto in_zero_layer = std::ranges::count(explained, 0.0, level);
      if (exceptions < most_exceptions * count && static_cast<double>(in_zero_layer) < 0.7 * count)
        return rule.change();
    }
  }
  return std::nullopt;
}

bool is_multiple_of(const Miller& hkl, const IndexRule& rule) {
  for (int times = 1; times < rule.modulus; ++times) {
    const auto matches = [&](int i) { return (hkl[i] - times * rule.row[i]) % rule.modulus == 0; };
    if (matches(0) && matches(1) && matches(2)) return true;
  }
  return false;
}

// Chance, and the beam's harmonics, fill all classes of fractional indices alike. A larger cell fills only its own.
std::optional<Mat3> change_to_larger_cell(const GeometryModel& model, const ErrorModel& errors,
                                          const Observations& left_over, double explained) {
  const double needed = 8 + 0.02 * explained;
  if (static_cast<double>(left_over.size()) < needed) return std::nullopt;
  for (const int prime : {2, 3}) {
    GeometryModel finer = model;
    finer.reindex(prime * Mat3::identity());
    const std::vector<Predictor> predictors = predictors_of(finer);
    const Observations near = those_with(explain_all(predictors, left_over), is_indexed);
    const Observations exact = those_with(near, [&](const Observation& seen) {
      const Prediction prediction = *predictors[seen.sweep].predict(seen);
      return squared_deviation(prediction.residual, errors.variances(seen, prediction)) < 12;
    });
    const auto members = [](const Observations& found, const IndexRule& rule) {
      return static_cast<double>(
          std::ranges::count_if(found, [&](const Observation& seen) { return is_multiple_of(seen.hkl, rule); }));
    };
    const std::vector<IndexRule> classes = index_rules(prime);
    std::vector<double> counts;
    for (const IndexRule& rule : classes) counts.push_back(members(exact, rule));
    const auto fullest = std::ranges::max_element(counts);
    const IndexRule& rule = classes[fullest - counts.begin()];
    // The spots of a second crystal, a little turned, pass through fractional places without gathering there.
    const bool gathered = *fullest > 0.5 * members(near, rule);
    if (gathered && *fullest > needed + 3 * quantile(counts, 0.4)) return inverse(transpose(rule.change()));
  }
  return std::nullopt;
}

}  // namespace

void correct_cell_volume(GeometryModel& model, const ErrorModel& errors, const Observations& observations) {
  constexpr int most_changes = 4;
  const Observations sample = without_ice(thinned(observations, 2500, 1));
  Observations tried = explain_all(predictors_of(model), sample);
  const auto apply = [&](const std::optional<Mat3>& change) {
    if (!change) return false;
    model.reindex(*change);
    model.reindex(reducing_change(inverse(model.shared_basis())));
    tried = explain_all(predictors_of(model), sample);
    return true;
  };
  for (int i = 0; i < most_changes; ++i) {
    if (!apply(change_to_smaller_cell(those_with(tried, is_indexed)))) break;
  }
  for (int i = 0; i < most_changes; ++i) {
    const Observations left_over = those_with(tried, std::not_fn(is_indexed));
    if (!apply(change_to_larger_cell(model, errors, left_over, static_cast<double>(tried.size() - left_over.size()))))
      break;
  }
}

}  // namespace friedel::indexing
