#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/log.h"
#include "common/model/ice_rings.h"
#include "common/parallel.h"
#include "image_analysis/survey/ice_rings.h"
#include "image_analysis/survey/shadows.h"
#include "integration/engine/bragg_integrator.h"
#include "integration/observations.h"
#include "pipeline/evidence_collector.h"
#include "pipeline/sweep/sweep_work.h"

namespace friedel {
namespace {

struct Obstacles {
  MaskTable mask;
  std::vector<IceRing> rings;
  AreaTable areas;
};

void report(const SweepWork& work, const Shadows& shadows, const std::vector<IceRing>& rings, Warnings& warnings) {
  const std::string& name = work.sweep->name;
  if (shadows.share_beyond_stop > 0.0005) {
    warnings.push_back({"shadow", fmt::format("{}: shadows cover {:.1f} % of the detector, and were masked", name,
                                              100 * shadows.share)});
  } else if (shadows.share > 0) {
    log::info(fmt::format("Masked the beam stop: {:.2f} % of the detector", 100 * shadows.share));
  }
  if (const std::size_t hot = work.hot_pixels.excluded_count(); hot > 0) {
    warnings.push_back({"hot_pixels", fmt::format("{}: {} hot pixels were masked", name, hot)});
  }
  if (!rings.empty()) {
    std::vector<double> spacings;
    for (const IceRing& ring : rings) spacings.push_back(1 / ring.peak);
    const bool is_ice = std::ranges::any_of(rings, [](const IceRing& ring) { return is_near_ice(ring.peak); });
    warnings.push_back({is_ice ? "ice" : "powder_rings",
                        fmt::format("{}: the background has sharp rings at {:.2f} Å, and was modelled with them", name,
                                    fmt::join(spacings, ", "))});
  }
}

// These depend on resolution, so they wait for the refined geometry.
Obstacles find_obstacles(const SweepWork& work, const Experiment& experiment, Warnings& warnings) {
  Shadows shadows = find_shadows(work.background, experiment);
  const RingProfile profile = find_ice_rings(work.background, shadows.mask, experiment);
  report(work, shadows, profile.rings, warnings);
  shadows.mask.exclude(work.hot_pixels);
  shadows.mask.exclude(work.sweep->mask);
  return {MaskTable(std::move(shadows.mask.words())), profile.rings,
          profile.rings.empty()
              ? AreaTable()
              : AreaTable(ring_image(profile, experiment, ShoeboxSums::plain_area, FrameBatch::padding))};
}

void add_sums_on_leader(const Team& team, Share frames, ReflectionPlan& plan) {
  std::vector<std::vector<ShoeboxSums>> own(plan.size());
  for (std::size_t b = 0; b < plan.size() && !team.is_leader(); ++b) {
    const ReflectionBlock& block = plan[b];
    if (!block.boxes.empty() && block.boxes[0].first_frame < frames.end() && block.last_frame >= frames.first)
      own[b] = std::move(plan[b].sums);
  }
  for (const auto& others : team.send_to_leader(own)) {
    parallel_for(plan.size(), [&](std::size_t b) {
      for (std::size_t i = 0; i < others[b].size(); ++i) plan[b].sums[i] += others[b][i];
    });
  }
}

}  // namespace

std::string integrate_sweep(const JobContext& context, SweepWork& work, const IndexedSweep& indexed,
                            const ProfileModel& model, std::optional<double> d_min, int sweep_number,
                            std::vector<Observation>& observations) {
  const auto make_plan = [&](double limit) {
    return plan_reflections(indexed.experiment, indexed.other_lattices, model, limit);
  };
  return integrate_planned(context, work, indexed.experiment, make_plan, d_min, sweep_number, observations);
}

std::string integrate_planned(const JobContext& context, SweepWork& work, const Experiment& experiment,
                              const std::function<ReflectionPlan(double)>& make_plan, std::optional<double> d_min,
                              int sweep_number, std::vector<Observation>& observations) {
  // The cell that the limit finally applies to differs a little from this one.
  const double limit = std::max(0.995 * d_min.value_or(0), experiment.finest_resolution());
  Obstacles obstacles;
  context.clock.run("shadows", [&] { obstacles = find_obstacles(work, experiment, context.warnings); });
  if (context.evidence != nullptr) context.evidence->add_mask(obstacles.mask);
  ReflectionPlan plan;
  context.clock.run("prediction", [&] { plan = make_plan(limit); });
  context.clock.run("integration", [&] {
    const Share frames = context.team.share_of(experiment.scan.frame_count);
    if (!work.workers)
      work.workers = std::make_unique<FrameWorkers>(context.resources, *work.input, frames.count, false, frames.first);
    work.workers->set_mask(obstacles.mask);
    const auto make_task = [&](int, const Backend& backend) {
      return [active = ActiveReflections(plan), integrator = std::shared_ptr(make_bragg_integrator(
                                                    backend, obstacles.areas))](const FrameBatch& batch) mutable {
        active.add(integrator->integrate(batch, active.advance(batch.first_frame, batch.count)));
      };
    };
    work.workers->run("integration", make_task, context.progress, context.warnings);
    add_sums_on_leader(context.team, frames, plan);
  });
  if (context.team.is_leader()) {
    context.clock.run("profile_fitting",
                      [&] { append_observations(plan, limit, obstacles.rings, sweep_number, observations); });
  }
  const TraceRange range("release the sweep");
  work.workers.reset();
  work.background = {};
  plan.clear();
  return obstacles.mask.digest();
}

}  // namespace friedel
