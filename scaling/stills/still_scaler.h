#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/host_array.h"
#include "common/parallel.h"
#include "scaling/stills/ambiguity.h"
#include "scaling/stills/partiality.h"

namespace friedel::scaling {

struct ShotState {
  ShotParameters parameters{};
  int setting = 0;
  bool merged = false;
};

/// A partial as an estimate of its reflection's whole intensity.
struct ScaledPartial {
  const Partial* partial;
  int reflection;  ///< Among the unique ones that the shots are scaled against
  double intensity, weight, factor;
  bool outlier;
};

/// Scales shots against the mean of all. It holds a few numbers for each shot and each unique reflection, one for each
/// partial, and reads the partials in order, once or twice in a cycle.
class StillScaler {
 public:
  static constexpr double assumed_error = 0.3;

  /// Puts the shots on a rough common scale. `cell` has the symmetry of the lattice.
  StillScaler(const StillData& data, const Cell& cell);

  /// The better observations of a shot, for resolve_ambiguity.
  ShotPoints normalised(std::size_t shot) const;
  /// In each cycle, a shot chooses its setting and refines its parameters against the mean of the others. The
  /// `aligned` shots settle what all have in common. In the last cycles every shot takes part, and is left out if it is
  /// no more like the others than a random crystal.
  void post_refine(const Alignment& alignment, std::span<const std::size_t> aligned);

  using ShotVisitor = std::function<void(std::size_t run, std::size_t shot, std::span<const ScaledPartial>)>;
  /// Cuts the shots into `runs`, which are gone through side by side. Calls `visit` for each merged shot of a run in
  /// order, with those of its partials that are near enough to the sphere.
  void for_each_shot(std::size_t runs, const ShotVisitor& visit) const;

  /// A table of `size` sums, to which `add(table, shot, partials)` adds each shot. Each run has its own, and
  /// `join(total, later)` then joins their entries in order.
  template <class Sum, class Add, class Join>
  HostArray<Sum> add_up(std::size_t size, const Add& add, const Join& join) const {
    constexpr std::size_t most_runs = 32, most_bytes = std::size_t{160} << 20;
    std::vector<HostArray<Sum>> tables(std::clamp<std::size_t>(
        std::min(most_bytes / sizeof(Sum), 2 * data_.partials.size()) / (size + 1), 1, most_runs));
    for (HostArray<Sum>& table : tables) table.resize(size);
    for_each_shot(tables.size(), [&](std::size_t run, std::size_t shot, std::span<const ScaledPartial> partials) {
      add(std::span(tables[run]), shot, partials);
    });
    parallel_blocks(size, 1024, [&](std::size_t begin, std::size_t end) {
      for (const HostArray<Sum>& later : std::span(tables).subspan(1)) {
        for (std::size_t i = begin; i < end; ++i) join(tables[0][i], later[i]);
      }
    });
    return std::move(tables[0]);
  }

  /// To the setting that all shots share.
  const Setting& setting_of(std::size_t shot) const { return settings_[states_[shot].setting]; }

  const std::vector<ShotState>& states() const { return states_; }
  const Cell& cell() const { return cell_; }
  /// The largest 1/d, with a margin.
  double reach() const { return reach_; }
  /// Of the partiality model at a reflection's peak; empty if too few observations are repeated to tell.
  std::optional<double> relative_error() const { return error_refined_ ? std::optional(error_) : std::nullopt; }

 private:
  struct Estimate {
    double value = 0, variance = 0;
  };
  struct Sums {
    double weight = 0, weighted = 0;
  };
  struct Target;
  struct Outcome;

  static Estimate estimate(Sums sums, double shell_mean);
  PartialityModel model_of(std::size_t shot, const ShotParameters& parameters) const;
  /// Calls `visit(partial, response)` for each of a shot's.
  template <class Visit>
  void for_each_response(std::size_t shot, const Visit& visit) const {
    const std::span<const Partial> partials = data_.of(data_.shots[shot]);
    const std::vector<Response> responses = model_of(shot, states_[shot].parameters)(partials);
    for (std::size_t i = 0; i < partials.size(); ++i) visit(partials[i], responses[i]);
  }
  int shell_of(double inverse_d_squared) const;
  double mean_intensity(const Response& response) const { return shell_means_[shell_of(response.inverse_d_squared)]; }
  void measure_shells();
  void scale_roughly(std::size_t shot);
  std::optional<ScaledPartial> scaled(const Partial& partial, const Response& response, int code) const;
  /// Looks its partials up, in the setting that it has.
  void update_codes(std::size_t shot);
  /// Also brings what `scaled` will look up for them into the cache.
  const int* codes_of(std::size_t shot) const;
  void merge();
  void update_expectations();

  std::vector<Target> targets_of(std::size_t shot) const;
  void aim(std::span<Target> targets, int setting, int former) const;
  Outcome refine_shot(std::size_t shot, bool judge) const;
  /// Starts the shots that have not taken part from what the others have in common.
  void admit_others(std::vector<bool>& takes_part);
  /// Returns how far the common rocking curve narrowed, or its halo changed.
  double adopt(std::span<const Outcome> outcomes);

  const StillData& data_;
  Cell cell_;
  double reach_ = 0;
  std::vector<ShotState> states_;
  std::vector<double> shell_means_;
  /// Where the priors lie, against what each shot's spots suggested.
  ShotParameters common_{};
  double error_ = assumed_error;
  bool error_refined_ = false;
  /// Diffuse scatter makes a background uneven. That adds this many times its counting variance.
  double roughness_ = 0;

  std::vector<Setting> settings_;
  std::optional<IndexGrouping> grouping_;
  HostArray<int> codes_;            ///< Of each partial
  std::vector<Estimate> expected_;  ///< What the weights of `sums_` were computed from; no variance if unknown
  HostArray<Sums> sums_;
};

}  // namespace friedel::scaling
