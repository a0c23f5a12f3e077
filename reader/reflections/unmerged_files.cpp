#include "reader/reflections/unmerged_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "common/errors.h"
#include "reader/limits.h"
#include "reader/reflections/common_axes.h"
#include "reader/reflections/formats.h"

namespace friedel {
namespace {

/// Each frame gets a batch header and statistics of its own.
constexpr std::int64_t most_frames = 500'000;

/// A program that reindexes a file may leave its orientation behind, and the absorption surface must not rest on that.
bool crystal_explains_observations(const UnmergedData& data, std::size_t number) {
  const Experiment& sweep = data.sweeps[number];
  const double allowed = math::radians(2 + 3 * sweep.scan.step);
  int tried = 0, near = 0;
  const std::size_t stride = 1 + data.observations.size() / (200 * data.sweeps.size());
  for (std::size_t i = 0; i < data.observations.size(); i += stride) {
    const Observation& seen = data.observations[i];
    if (seen.sweep != number) continue;
    const Vec3 point =
        sweep.goniometer.rotation(sweep.scan.angle_at(seen.z)) * (sweep.crystal->basis * to_vec3(seen.hkl));
    ++tried;
    near += std::fabs(length(sweep.beam.s0() + point) - 1 / sweep.beam.wavelength) < allowed * length(point) ? 1 : 0;
  }
  return near >= 0.8 * tried;
}

UnmergedData read_file(const std::string& path, Warnings& warnings) {
  const std::string content = reflections::read_content(path);
  std::vector<std::string> notes;
  UnmergedData data;
  try {
    data = (reflections::is_mtz(content) ? reflections::parse_unmerged_mtz : reflections::parse_xds)(content, notes);
  } catch (const std::runtime_error& error) {  // gemmi's, too
    throw FileError(path, error.what());
  }
  std::erase_if(data.observations, [](const Observation& seen) { return seen.hkl == Miller{}; });
  if (data.observations.empty()) throw NoResultError(path + ": holds no observation that its program accepted");
  for (std::size_t i = 0; i < data.sweeps.size(); ++i) {
    Experiment& sweep = data.sweeps[i];
    if (!(sweep.beam.wavelength > 0.001 && sweep.beam.wavelength < 100)) {
      notes.push_back(fmt::format("sweep {} has no wavelength, so 1 Å is assumed", i + 1));
      sweep.beam.wavelength = 1;
      sweep.crystal.reset();
    }
    if (length(cross(sweep.beam.direction, sweep.goniometer.rotation_axis())) < 0.01) {
      throw FileError(path, "its rotation axis lies along the beam");
    }
    if (sweep.crystal && !crystal_explains_observations(data, i)) {
      notes.push_back(fmt::format("the orientation of sweep {} does not fit its indices, and is ignored", i + 1));
      sweep.crystal.reset();
    }
  }
  for (const std::string& note : notes) warnings.push_back({"header_value", fmt::format("{}: {}.", path, note)});
  return data;
}

void append(UnmergedData& all, const UnmergedData& more, const std::string& path) {
  if (all.sweeps.size() + more.sweeps.size() > limits::sweeps) {
    throw FileError(path, fmt::format("brings the number of sweeps past the limit of {}", limits::sweeps));
  }
  // Which of several equal changes agrees in its intensities is left to the search for symmetry.
  const std::vector<Mat3> changes =
      reflections::changes_of_axes({more.cell, more.space_group}, {all.cell, all.space_group});
  if (changes.empty()) {
    throw FileError(path,
                    fmt::format("its cell, {:g}, is not of the first file's lattice, {:g}. Merge them separately.",
                                fmt::join(more.cell.parameters(), " "), fmt::join(all.cell.parameters(), " ")));
  }
  for (Observation seen : more.observations) {
    const std::optional<Miller> hkl = reflections::changed_index(changes[0], seen.hkl);
    if (!hkl) continue;
    seen.hkl = *hkl;
    seen.sweep += all.sweeps.size();
    all.observations.push_back(seen);
  }
  for (Experiment sweep : more.sweeps) {
    if (sweep.crystal) sweep.crystal = sweep.crystal->reindexed(changes[0]);
    all.sweeps.push_back(std::move(sweep));
  }
}

}  // namespace

UnmergedFiles read_unmerged_files(const std::vector<std::string>& paths) {
  UnmergedFiles files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const auto is_same = [&](const std::string& other) { return std::filesystem::equivalent(path, other, ignored); };
    if (std::ranges::any_of(files.sweep_names, is_same)) {
      throw FileError(path, "is given twice, which would count each observation twice");
    }
    UnmergedData data = read_file(path, files.warnings);
    if (files.sweep_names.empty()) {
      files.data = std::move(data);
    } else {
      append(files.data, data, path);
    }
    std::int64_t frames = 0;
    for (const Experiment& sweep : files.data.sweeps) frames += sweep.scan.frame_count;
    if (frames > most_frames) {
      throw FileError(path,
                      fmt::format("brings the number of frames to {}, past the limit of {}", frames, most_frames));
    }
    files.sweep_names.resize(files.data.sweeps.size(), path);
  }
  return files;
}

}  // namespace friedel
