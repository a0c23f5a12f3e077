#include "indexing/probe/geometry_probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "common/log.h"
#include "indexing/probe/friedel_pairs.h"

namespace friedel::indexing {
namespace {

/// Refinement finds the beam from this near.
constexpr double same_centre_pixels = 3;
/// Where Friedel pairs vouch for the geometry, what a lattice leaves unexplained is not the geometry's fault.
constexpr double enough_if_vouched_for = 0.35;

struct Probe {
  std::string name;
  GeometryChange change;
  Effort effort{.selections = 2};
};

double separation(PixelPosition a, PixelPosition b) { return length({a.x - b.x, a.y - b.y, 0}); }

bool is_same(const GeometryChange& a, const GeometryChange& b) {
  return separation(a.centre_shift, b.centre_shift) < same_centre_pixels &&
         a.axis_quarter_turns == b.axis_quarter_turns && a.distance_factor == b.distance_factor;
}

bool respects(const GeometryChange& change, const IndexingOptions& options) {
  return !(options.beam_centre_given && separation(change.centre_shift, {}) >= same_centre_pixels) &&
         !(options.axis_given && change.axis_quarter_turns != 0) &&
         !(options.distance_given && change.distance_factor != 1);
}

void add_distances(std::vector<Probe>& probes, GeometryChange change) {
  for (const double factor : {0.92, 1.08, 0.83, 1.2}) {
    change.distance_factor = factor;
    probes.push_back({fmt::format("{} times the distance", factor), change});
  }
}

// The mistakes that headers are known to make, the commonest first.
std::vector<Probe> usual_mistakes(const SampledSweep& sweep) {
  const PixelPosition header = sweep.experiment.beam_centre();
  const double width = sweep.experiment.detector.width, height = sweep.experiment.detector.height;
  constexpr const char* axis_names[] = {"", ", axis turned by 90°", ", axis reversed", ", axis turned by -90°"};
  std::vector<Probe> probes;
  const auto add = [&](const std::string& name, PixelPosition centre, std::initializer_list<int> axes) {
    for (const int turns : axes)
      probes.push_back({name + axis_names[turns], {{centre.x - header.x, centre.y - header.y}, turns}});
  };
  if (sweep.background_centre) add("the background's centre", *sweep.background_centre, {0, 2, 1, 3});
  add("the header's centre", header, {2, 1, 3});
  add("the centre with x and y swapped", {header.y, header.x}, {0, 2});
  add("the centre with y flipped", {header.x, height - header.y}, {0, 2});
  add("the centre with x flipped", {width - header.x, header.y}, {0, 2});
  add("the centre with x and y flipped", {width - header.x, height - header.y}, {0, 2});
  add("the middle of the detector", {width / 2, height / 2}, {0, 2});
  add_distances(probes, {});
  return probes;
}

std::vector<Probe> plan_probes(const SampledSweep& sweep, const IndexingOptions& options) {
  std::vector<Probe> wanted;
  const std::optional<GeometryChange> voted = geometry_from_friedel_pairs(SweepData(sweep.experiment, sweep.sample));
  if (voted && respects(*voted, options)) {
    const GeometryChange change = is_same(*voted, {}) ? GeometryChange{} : *voted;
    wanted.push_back({"the centre and axis from Friedel pairs", change, {.enough = enough_if_vouched_for}});
    add_distances(wanted, change);
    for (Probe& probe : wanted) probe.effort.enough = enough_if_vouched_for;
  } else {
    log::debug("geometry probe, Friedel pairs: no centre and axis stand out");
  }
  wanted.push_back({"the header", {}, {}});
  for (const Probe& probe : usual_mistakes(sweep)) wanted.push_back(probe);

  std::vector<Probe> probes;
  for (const Probe& probe : wanted) {
    const auto repeats = [&](const Probe& earlier) { return is_same(earlier.change, probe.change); };
    if (respects(probe.change, options) && std::ranges::none_of(probes, repeats)) probes.push_back(probe);
  }
  return probes;
}

}  // namespace

std::optional<ProbedSolution> index_with_probe(VectorSearch& search, const std::vector<const SampledSweep*>& sweeps,
                                               const CellHint& hint, const IndexingOptions& options) {
  std::optional<ProbedSolution> best;
  const auto share = [&] { return best ? best->solution.agreement.share() : 0; };
  const auto run = [&](const Probe& probe) {
    SweepGroup group;
    for (const SampledSweep* sweep : sweeps)
      group.add(SweepData(probe.change.applied_to(sweep->experiment), sweep->sample));
    std::optional<Solution> solution = find_lattice(search, group, hint, probe.effort);
    const double found = solution ? solution->agreement.share() : 0;
    const bool is_header = is_same(probe.change, {}), against_header = !is_header && best && is_same(best->change, {});
    const bool better =
        solution && (against_header ? found > 1.25 * share() + 0.03 : found > (is_header ? 1 : 1.1) * share());
    log::debug(fmt::format(
        "geometry probe, {}: {}", probe.name,
        solution ? fmt::format("explains {:.0f} % of the spots{}", 100 * found, better ? "" : ", which is no better")
                 : "no lattice explains the spots"));
    if (better) best = {std::move(*solution), probe.change};
    return share() >= probe.effort.enough;
  };

  if (run({"the header", {}, {.selections = 1}})) return best;
  for (const Probe& probe : plan_probes(*sweeps.front(), options)) {
    if ((is_same(probe.change, {}) && share() >= probe.effort.enough) || run(probe)) break;
  }
  return best;
}

Warnings geometry_warnings(const Experiment& header, const Experiment& refined) {
  constexpr double notable_pixels = 5, notable_degrees = 3, notable_distance = 0.02;
  Warnings warnings;
  const PixelPosition from = header.beam_centre(), to = refined.beam_centre();
  if (separation(from, to) > notable_pixels) {
    warnings.push_back({"beam_centre_moved",
                        fmt::format("the spots put the beam centre at {:.1f}, {:.1f}, which is {:.0f} pixels from the "
                                    "{:.1f}, {:.1f} that was given",
                                    to.x, to.y, separation(from, to), from.x, from.y)});
  }
  const Vec3 given = header.goniometer.rotation_axis(), found = refined.goniometer.rotation_axis();
  const double degrees = math::degrees(angle_between(given, found));
  if (degrees > notable_degrees) {
    warnings.push_back(
        {"axis_changed",
         fmt::format("the spots put the rotation axis at {:.3f}, {:.3f}, {:.3f}, which is {:.0f}° from the "
                     "{:.3f}, {:.3f}, {:.3f} that was given{}",
                     found.x, found.y, found.z, degrees, given.x, given.y, given.z,
                     degrees > 45 ? ". Images that are stored mirrored look the same: if these are, the "
                                    "hand and the sign of the anomalous differences are inverted"
                                  : "")});
  }
  if (std::fabs(refined.distance() / header.distance() - 1) > notable_distance) {
    warnings.push_back(
        {"header_value", fmt::format("the spots put the detector at {:.1f} mm, not at the {:.1f} mm that "
                                     "was given; check the wavelength too",
                                     refined.distance(), header.distance())});
  }
  return warnings;
}

}  // namespace friedel::indexing
