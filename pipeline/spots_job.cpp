#include "pipeline/spots_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "image_analysis/azimuthal/azimuthal_integrator.h"
#include "image_analysis/spots/spot_finder.h"
#include "writer/staged_files.h"

namespace friedel {
namespace {

void check_grid(const ScanGrid& grid, const std::vector<ImageName>& images, Warnings& warnings) {
  const int cells = grid.columns * grid.rows, needed = images.back().number - grid.first_image + 1;
  if (needed > cells) {
    throw UsageError(
        fmt::format("--grid {}x{} has {} cells, but there are {} images. Correct it, or choose the scan's "
                    "images with --frames",
                    grid.columns, grid.rows, cells, needed));
  }
  if (needed < cells) {
    warnings.push_back(
        {"missing_frames", fmt::format("the images end after {} of the grid's {} cells", needed, cells)});
  }
}

void judge_group(ImageJob& job, const ImageGroups& images, const ImageGroup& group, std::span<ImageQuality> qualities) {
  std::optional<BinTable> made;
  const BinTable* table = nullptr;
  job.clock.run("table", [&] { table = &made.emplace(make_quality_table(group.experiment, group.mask)); });
  const std::size_t bins = table->layout.bin_count();
  FrameWorkers workers(job.resources, {group.frames, group.experiment.detector, MaskTable(group.mask.words())},
                       group.count, false);
  pass_over(job, images, group, workers, "spots", [&](int, const Backend& backend) {
    return [&, finder = std::shared_ptr(make_spot_finder(backend)),
            integrator = std::shared_ptr(make_azimuthal_integrator(backend, *table))](const FrameBatch& batch) {
      finder->detect(batch);
      integrator->integrate(batch);
      const auto strong = finder->extract();
      const std::span<const BinSums> sums = integrator->sums();
      for (std::size_t i = 0; i < strong.size(); ++i) {
        qualities[batch.first_frame + i] =
            judge_image(group.experiment, *table, strong[i], sums.subspan(i * bins, bins));
      }
    };
  });
}

}  // namespace

SpotsResult count_spots(ImageJob& job, const ImageGroups& images, std::optional<ScanGrid> grid) {
  if (grid) {
    grid->first_image = images.first_number;
    check_grid(*grid, images.names, job.warnings);
  }
  SpotsResult result{images.names, std::vector<ImageQuality>(images.names.size()), grid};
  for (const ImageGroup& group : images.groups) {
    judge_group(job, images, group, std::span(result.qualities).subspan(group.first_image, group.count));
  }
  const auto best = std::ranges::max_element(
      result.qualities, {}, [](const ImageQuality& image) { return std::pair(image.spots, image.intensity); });
  if (best->spots >= ImageQuality::least_spots) result.best = best - result.qualities.begin();
  const auto has_ice = [](const ImageQuality& image) { return image.ice > 0 || image.ice_spots > 0; };
  if (const auto icy = std::ranges::count_if(result.qualities, has_ice); icy > 0) {
    job.warnings.push_back({"ice", fmt::format("{} of {} images show ice, and spots on its rings are counted apart",
                                               icy, result.images.size())});
  }
  return result;
}

void write_spots_files(const ImageJob& job, const SpotsResult& result, const std::string& prefix) {
  StagedFiles files;
  files.add(prefix + ".csv", {.head = spots_csv(result)});
  if (result.grid) files.add(prefix + ".svg", {.head = heat_map_svg(result)});
  files.add(prefix + ".json", {.head = spots_json(result, report_of(job))});
  files.publish();
}

}  // namespace friedel
