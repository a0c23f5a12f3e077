#include "pipeline/passes/measure.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "common/parallel.h"

namespace friedel {
namespace {

void add_sums_on_leader(const Team& team, Share frames, ReflectionPlan& plan) {
  std::vector<std::vector<ShoeboxSums>> own(plan.size());
  for (std::size_t b = 0; b < plan.size() && !team.is_leader(); ++b) {
    const ReflectionBlock& block = plan[b];
    if (!block.boxes.empty() && block.boxes[0].first_frame < frames.end() && block.last_frame >= frames.first)
      own[b].assign(block.sums.begin(), block.sums.end());
  }
  for (const auto& others : team.send_to_leader(own)) {
    parallel_for(plan.size(), [&](std::size_t b) {
      for (std::size_t i = 0; i < others[b].size(); ++i) plan[b].sums[i] += others[b][i];
    });
  }
}

/// Linear between the middles of the parts, and beyond them.
void set_ring_strengths(std::span<const double> of_parts, int frames, std::span<Shoebox> boxes) {
  const int parts = static_cast<int>(of_parts.size());
  if (parts < 2) return;
  for (Shoebox& box : boxes) {
    const double position = std::clamp(static_cast<double>(box.z) / frames, 0.0, 1.0) * parts - 0.5;
    const int before = std::clamp(static_cast<int>(position), 0, parts - 2);
    const double strength = of_parts[before] + (position - before) * (of_parts[before + 1] - of_parts[before]);
    box.ring_strength = static_cast<float>(std::max(strength, 0.0));
  }
}

}  // namespace

double integration_limit(const Experiment& refined, std::optional<double> d_min) {
  constexpr double doubt_of_cell = 0.995;  // The limit finally applies to the constrained one
  return std::max(doubt_of_cell * d_min.value_or(0), refined.finest_resolution());
}

Measurements measure(const Job& job, Frames& frames, ReflectionPlan plan, const Obstacles& obstacles, double limit,
                     bool keeps_plain) {
  const Experiment& header = frames.sweep().experiment;
  const CodeScale scale = fine_code_scale(header.detector);
  Warnings warnings;
  // The host keeps ahead of a GPU whose workers go through the scan together.
  auto predicting = std::async(frames.stay_on_gpu(job) ? std::launch::async : std::launch::deferred,
                               [&] { job.clock.run("prediction", [&] { complete(plan); }); });
  if (!frames.stay_on_gpu(job)) predicting.wait();
  job.clock.run("integration", [&] {
    const std::shared_ptr<FrameWorkers> workers = frames.workers(job);
    workers->set_preprocessing({header.detector, frames.input().rules.type, scale}, obstacles.mask);
    const auto make_task = [&](int, const Backend& backend) {
      return [&, active = ActiveReflections(plan),
              integrator = std::shared_ptr(make_bragg_integrator(backend, obstacles.areas, scale, keeps_plain))](
                 const FrameBatch& batch) mutable {
        const std::span<Shoebox> boxes = active.advance(batch.first_frame, batch.count);
        set_ring_strengths(obstacles.ring_strengths, header.scan.frame_count, boxes);
        active.add(integrator->integrate(batch, boxes, active.splits()));
      };
    };
    workers->run("integration", make_task, job.progress, warnings);
    predicting.get();
    // Stills have all been searched, and these are only their hits.
    if (header.scan.step > 0) report_decoding(workers->report(), frames.sweep(), warnings);
    add_sums_on_leader(job.team, frames.share(job), plan);
  });
  Measurements measured;
  if (job.team.is_leader()) {
    const PlanContext made_with{limit,
                                header.scan.frame_count,
                                scale,
                                obstacles.rings,
                                {obstacles.mask.values(), header.detector.width},
                                header.scan.step > 0,
                                keeps_plain,
                                {obstacles.shaded_at_times.words(), header.detector.width}};
    job.clock.run("profile_fitting", [&] { measured = fit_reflections(plan, made_with); });
  }
  if (measured.shaded > 0) {
    warnings.push_back(
        {Finding::moving_shadow,
         fmt::format(
             "{}: {} reflections were left out, as the background around them shows a shadow that comes and goes",
             frames.sweep().name, measured.shaded)});
  }
  measured.warnings = std::move(warnings);
  return measured;
}

void report_losses(std::int64_t fitted, const IntegrationCounts& counts, Warnings& warnings) {
  constexpr double notable_overlaps = 0.05;
  std::vector<std::string> parts;
  if (fitted > 0)
    parts.push_back(
        fmt::format("{} observations have overloaded pixels, and were fitted to the rest of their profile", fitted));
  if (counts.overloaded > 0)
    parts.push_back(fmt::format("{} reflections are too overloaded to be measured", counts.overloaded));
  if (!parts.empty())
    warnings.push_back(
        {Finding::overloads, fmt::format("{}. A weaker beam would measure them better", fmt::join(parts, "; "))});
  const double share =
      static_cast<double>(counts.overlapped) / static_cast<double>(counts.overlapped + counts.measured);
  if (!(share > notable_overlaps)) return;
  warnings.push_back(
      {Finding::overlaps, fmt::format("{} reflections ({:.0f} %) overlap their neighbours too much to be measured",
                                      counts.overlapped, 100 * share)});
}

}  // namespace friedel
