#include <utility>

#include "common/math/quick_fit.h"
#include "common/parallel.h"
#include "scaling/stills/still_scaler.h"

namespace friedel::scaling {
namespace {

constexpr int fewest_early_cycles = 4, most_early_cycles = 27, steps_in_cycle = 2;
constexpr double degrees_of_freedom = 5;

ShotParameters prior_sigmas(const Shot& shot) {
  return {2, 10, 0.4 * shot.width.angle, 0.4 * shot.width.angle, 1.5e-3, 1e-3, 1e-3, 0.3, 0.3, 0.3, 0.2};
}

struct Deviations {
  double count = 0, squares = 0;

  void add(double square) { *this = {count + 1, squares + std::min(square, 4.0)}; }
  void add(Deviations other) { *this = {count + other.count, squares + other.squares}; }
  bool are_telling() const { return count >= 50; }
  /// Of their variance to the expected one.
  double ratio() const {
    constexpr double of_normal = 0.92;  // The mean of min(z², 4)
    return std::max(squares / count, 0.1) / of_normal;
  }
};

}  // namespace

/// A partial, and what the other shots say about its reflection.
struct StillScaler::Target {
  const Partial* partial;
  Response response;
  double rough_background = 0;  ///< The variance that it adds
  double shell_mean = 0;
  int code = -1;  ///< In the setting that the shot had
  int own_reflection = -1;
  Sums own;  ///< What it added to that reflection
  Estimate others;

  double residual() const { return partial->intensity - response.factor * others.value; }
  double model_variance(double error) const {
    return math::square(error * response.flank() * response.factor) * (math::square(others.value) + others.variance);
  }
  double variance(double error) const {
    return partial->variance(response.factor * others.value) + rough_background + model_variance(error) +
           math::square(response.factor) * others.variance + 1e-9;
  }
  /// The negative logarithm of the likelihood, by Student's distribution.
  double cost(double error) const {
    const double spread = variance(error), tail = 1 + math::square(residual()) / (degrees_of_freedom * spread);
    return 0.5 * math::log(spread * math::square(tail * tail * tail));
  }
};

struct StillScaler::Outcome {
  ShotState state;
  /// For each parameter: how far it left its prior, and the share of that freedom which the data have.
  ShotParameters departure{}, determined{};
  /// Of the partials whose variance is mostly the model's.
  Deviations strong;
  Deviations faint;  ///< The same of those whose variance is mostly the background's
};

std::vector<StillScaler::Target> StillScaler::targets_of(std::size_t shot) const {
  const ShotState& state = states_[shot];
  std::vector<Target> targets;
  targets.reserve(data_.shots[shot].count);
  const int* next_code = codes_of(shot);
  for_each_response(shot, [&](const Partial& partial, const Response& response) {
    Target target{&partial, response, roughness_ * partial.background_variance, mean_intensity(response), *next_code++};
    // Those that are lost in the noise would only cost time.
    const double typical = target.shell_mean * target.response.factor * target.response.flank();
    if (partial.flags != 0 || typical * typical < 0.05 * partial.background_variance) return;
    if (const auto own = state.merged ? scaled(partial, target.response, target.code) : std::nullopt) {
      target.own_reflection = own->reflection;
      target.own = {own->weight, own->weight * own->intensity};
    }
    targets.push_back(target);
  });
  return targets;
}

// A negative setting leaves only what resolution says.
void StillScaler::aim(std::span<Target> targets, int setting, int former) const {
  // Apart, so that the misses of the cache overlap.
  std::vector<int> codes(targets.size(), -1);
  for (std::size_t i = 0; i < targets.size() && setting >= 0; ++i) {
    codes[i] = setting == former ? targets[i].code : grouping_->code(settings_[setting](targets[i].partial->hkl()));
    __builtin_prefetch(sums_.data() + std::max(codes[i], 0) / 2);
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Target& target = targets[i];
    const int code = codes[i];
    Sums sums = code < 0 ? Sums{} : sums_[code / 2];
    if (code >= 0 && code / 2 == target.own_reflection) {
      const bool alone = sums.weight < 1.0001 * target.own.weight;
      sums = alone ? Sums{} : Sums{sums.weight - target.own.weight, sums.weighted - target.own.weighted};
    }
    target.others = estimate(sums, target.shell_mean);
  }
}

StillScaler::Outcome StillScaler::refine_shot(std::size_t shot, bool judge) const {
  using namespace shot_parameter;
  Outcome outcome{states_[shot]};
  ShotState& state = outcome.state;
  std::vector<Target> targets = targets_of(shot);
  const auto cost_in = [&](int setting) {
    aim(targets, setting, states_[shot].setting);
    double cost = 0;
    for (const Target& target : targets) cost += target.cost(std::max(error_, 0.2));
    return cost;
  };
  double least = math::infinity;
  for (int setting = 0; setting < std::ssize(settings_) && (judge || settings_.size() > 1); ++setting) {
    if (const double cost = cost_in(setting); cost < least) std::tie(least, state.setting) = std::pair(cost, setting);
  }
  state.merged = !judge || least < cost_in(-1) + 5 + 0.05 * static_cast<double>(targets.size());
  aim(targets, state.setting, states_[shot].setting);

  const ShotParameters first = first_parameters(data_.shots[shot]), sigmas = prior_sigmas(data_.shots[shot]);
  std::vector<Partial> partials;
  partials.reserve(targets.size());
  for (const Target& target : targets) partials.push_back(*target.partial);
  std::vector<ShotParameters> gradients(targets.size());
  for (int step = 1; step <= steps_in_cycle; ++step) {
    const std::vector<Response> responses = model_of(shot, state.parameters)(partials, gradients);
    QuickFit<count> requests;
    outcome.strong = outcome.faint = {};
    for (std::size_t i = 0; i < targets.size(); ++i) {
      Target& target = targets[i];
      ShotParameters& gradient = gradients[i];
      target.response = responses[i];
      for (double& part : gradient) part *= target.response.factor * target.others.value;
      const double variance = target.variance(error_), deviation = math::square(target.residual()) / variance;
      requests.add(gradient, target.residual(),
                   (degrees_of_freedom + 1) / ((degrees_of_freedom + deviation) * variance));
      if (target.response.offset_squared > 4) continue;
      if (target.model_variance(error_) > 0.5 * variance) outcome.strong.add(deviation);
      if (target.partial->background_variance + target.rough_background > 0.5 * variance) outcome.faint.add(deviation);
    }
    SmallFit<count> fit = requests.sums();
    for (int p = 0; p < count; ++p) fit.restrain(p, first[p] + common_[p] - state.parameters[p], sigmas[p]);
    const auto shifts = fit.solve();
    if (!shifts) break;
    double excess = 1;
    for (int p = 0; p < count; ++p)
      excess = std::max(excess, std::fabs((*shifts)[p]) / (p == log_scale ? 1 : sigmas[p]));
    for (int p = 0; p < count; ++p) state.parameters[p] += (*shifts)[p] / excess;
    const auto covariance = step == steps_in_cycle ? invert_symmetric(fit.corner(count)) : std::nullopt;
    for (int p = 0; covariance && p < count; ++p) {
      outcome.departure[p] = state.parameters[p] - first[p] - common_[p];
      outcome.determined[p] = 1 - (*covariance)(p, p) / math::square(sigmas[p]);
    }
  }
  return outcome;
}

double StillScaler::adopt(std::span<const Outcome> outcomes) {
  using namespace shot_parameter;

  ShotParameters departure{}, determined{};
  Deviations strong, faint;
  double b_sum = 0, merged = 0;
  parallel_for(outcomes.size(), [&](std::size_t s) {
    if (std::exchange(states_[s], outcomes[s].state).setting != outcomes[s].state.setting) update_codes(s);
  });
  for (std::size_t s = 0; s < outcomes.size(); ++s) {
    if (!states_[s].merged) continue;
    for (int p = 0; p < count; ++p)
      departure[p] += outcomes[s].departure[p], determined[p] += outcomes[s].determined[p];
    strong.add(outcomes[s].strong);
    faint.add(outcomes[s].faint);
    b_sum += states_[s].parameters[b_factor];
    merged += 1;
  }
  // No data fix the mean B, and the merged intensities would drift with it from cycle to cycle.
  for (ShotState& state : states_) state.parameters[b_factor] -= b_sum / std::max(merged, 1.0);
  // The other priors follow the population.
  const ShotParameters before = common_;
  for (const int p : {log_scale, log_domain, log_mosaic, log_bandwidth, halo}) {
    common_[p] += std::clamp(departure[p] / (determined[p] + 3), -0.3, 0.3);
  }
  common_[halo] = std::max(common_[halo], 0.0);
  if (faint.are_telling()) roughness_ = std::max((1 + roughness_) * math::pow(faint.ratio(), 1.4) - 1, 0.0);
  if (strong.are_telling()) {
    error_ = std::clamp(error_ * math::pow(strong.ratio(), 0.7), 0.02, 1.0);
    error_refined_ = true;
  }
  return std::max({std::fabs(common_[halo] - before[halo]), before[log_domain] - common_[log_domain],
                   before[log_mosaic] - common_[log_mosaic]});
}

void StillScaler::admit_others(std::vector<bool>& takes_part) {
  using namespace shot_parameter;
  parallel_for(states_.size(), [&](std::size_t s) {
    if (takes_part[s]) return;
    for (const int p : {log_domain, log_mosaic, log_bandwidth, halo}) states_[s].parameters[p] += common_[p];
    scale_roughly(s);
  });
  for (std::size_t s = 0; s < states_.size(); ++s) takes_part[s] = !data_.shots[s].other_cell;
}

void StillScaler::post_refine(const Alignment& alignment, std::span<const std::size_t> aligned) {
  settings_ = {alignment.settings.begin(), alignment.settings.end()};
  grouping_.emplace(cell_, reach_, alignment.group);
  expected_.assign(grouping_->indices.size(), {});
  for (ShotState& state : states_) state.merged = false;
  for (std::size_t i = 0; i < aligned.size(); ++i)
    states_[aligned[i]] = {states_[aligned[i]].parameters, alignment.chosen[i], true};
  codes_.resize(data_.partials.size());
  parallel_for(states_.size(), [&](std::size_t s) { update_codes(s); });
  merge();
  std::vector<bool> takes_part(states_.size());
  for (const std::size_t shot : aligned) takes_part[shot] = true;
  const auto cycle = [&](bool judge) {
    update_expectations();
    merge();
    std::vector<Outcome> outcomes(states_.size());
    parallel_for(outcomes.size(),
                 [&](std::size_t s) { outcomes[s] = takes_part[s] ? refine_shot(s, judge) : Outcome{states_[s]}; });
    const double change = adopt(outcomes);
    measure_shells();
    return change;
  };
  // Spots that are seen far out on the tails make the first widths several times too large.
  constexpr double settled = 0.04;
  for (int done = 1; done <= most_early_cycles; ++done) {
    if (cycle(false) <= settled && done >= fewest_early_cycles) break;
  }
  admit_others(takes_part);
  for (const bool judge : {false, true, true}) cycle(judge);
  update_expectations();
  merge();
  update_expectations();
}

}  // namespace friedel::scaling
