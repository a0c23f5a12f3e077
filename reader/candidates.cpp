#include "reader/candidates.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/errors.h"
#include "reader/collector.h"
#include "reader/folders.h"
#include "reader/images/file_names.h"
#include "reader/images/image_series.h"
#include "reader/io/text.h"

namespace friedel {
namespace {

namespace fs = std::filesystem;

std::string without_ending(std::string text, std::string_view ending) {
  if (text.ends_with(ending)) text.resize(text.size() - ending.size());
  return text;
}

bool has_master_name(const std::string& path) {
  return has_hdf5_name(path) && (fs::path(path).stem().string().ends_with("_master") || extension_of(path) == "nxs");
}

/// x for x_master.h5 and for x.nxs, with the folder.
std::string base_of_master(const std::string& path) {
  return without_ending(fs::path(path).replace_extension(), "_master");
}

/// The base of the master beside which detectors write such a file. Its name tells so even if either is damaged.
std::string base_of_companion(const std::string& path) {
  for (const std::string_view ending : {"_meta.h5", "_header.cbf"}) {
    if (path.ends_with(ending)) return without_ending(path, ending);
  }
  const NumberedPath parts(path);
  if (parts.suffix != ".h5" || parts.digits.size() != 6) return "";
  return without_ending(without_ending(parts.prefix, "_"), "_data");
}

Candidate series_of(std::vector<std::string> images) {
  std::ranges::stable_sort(images, {}, &std::string::size);  // For numbers without leading zeros
  const NumberedPath first(images[0]);
  const std::string name = first.digits.empty() ? fs::path(first.prefix).stem() : fs::path(first.prefix).filename();
  const std::string stem(text::trim(name, "_-. "));
  const std::string title = images.size() == 1 ? images[0] : template_of(images[0]);
  return {title, stem.empty() ? "images" : stem, std::move(images)};
}

void tell_stems_apart(std::vector<Candidate>& candidates) {
  std::set<std::string> taken{""};
  for (Candidate& candidate : candidates) {
    if (taken.contains(candidate.stem)) candidate.stem = fs::path(candidate.title).filename();
    while (!taken.insert(candidate.stem).second) candidate.stem += '_';
  }
}

/// What the first headers of a candidate tell.
struct Glance {
  std::size_t frames = 0;  ///< Zero if something is wrong with it
  bool is_sweep = false, has_wavelength = false;
};

Glance glance_at(const Series& series) {
  return {series.losses.empty() ? series.frames.size() : 0, is_sweep(series), series.header.wavelength.has_value()};
}

Glance glance_at_images(std::vector<std::string> images) {
  const std::size_t count = images.size();
  images.resize(std::min(count, shortest_sweep));
  try {
    Glance glance = glance_at(open_image_series(images)[0]);
    if (glance.frames > 0) glance.frames = count;
    return glance;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::vector<Candidate> list_candidates(const std::string& folder) {
  std::vector<std::string> paths = list_folder(folder);
  const auto others = std::ranges::stable_partition(paths, has_master_name);
  // Of x.nxs and x_master.h5, the second is read, and so it gets the short name.
  std::stable_partition(paths.begin(), others.begin(),
                        [](const std::string& path) { return extension_of(path) != "nxs"; });
  std::vector<Candidate> candidates;
  std::multimap<std::string, std::size_t> masters;
  for (auto path = paths.begin(); path != others.begin(); ++path) {
    masters.emplace(base_of_master(*path), candidates.size());
    candidates.push_back({*path, fs::path(base_of_master(*path)).filename(), {*path}});
  }
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> images;
  for (const std::string& path : others) {
    const auto [first, end] = masters.equal_range(base_of_companion(path));
    for (auto master = first; master != end; ++master) candidates[master->second].data_files.push_back(path);
    if (first != end) continue;
    if (has_hdf5_name(path)) {
      candidates.push_back({path, fs::path(path).stem(), {path}});
    } else if (has_image_name(path)) {
      const NumberedPath parts(path);
      images[{parts.prefix, parts.suffix}].push_back(path);
    }
  }
  for (auto& [pattern, series] : images) candidates.push_back(series_of(std::move(series)));
  tell_stems_apart(candidates);
  return candidates;
}

std::vector<Candidate> examine_candidates(std::vector<Candidate> candidates) {
  std::vector<std::string> containers;
  for (const Candidate& candidate : candidates) {
    if (has_hdf5_name(candidate.title)) containers.push_back(candidate.title);
  }
  Collector opened;
  opened.add(containers);

  std::vector<Candidate> kept;
  std::vector<Glance> glances;
  for (Candidate& candidate : candidates) {
    const auto series = std::ranges::find(opened.series, candidate.title, &Series::name);
    const auto failure = std::ranges::find(opened.failures, candidate.title, &Collector::Failure::path);
    if (!has_hdf5_name(candidate.title)) {
      glances.push_back(glance_at_images(candidate.inputs));
    } else if (series != opened.series.end()) {
      glances.push_back(glance_at(*series));
      std::ranges::copy(series->data_files, std::back_inserter(candidate.data_files));
    } else if (failure != opened.failures.end()) {
      glances.emplace_back();
      if (!failure->is_fault && !has_master_name(candidate.title))
        candidate.left_out = "an HDF5 file that describes no detector, and that no master beside it names";
    } else {
      continue;
    }
    kept.push_back(std::move(candidate));
  }

  const bool has_sweep = std::ranges::any_of(glances, &Glance::is_sweep);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (glances[i].frames == 1 && !glances[i].has_wavelength) {
      kept[i].left_out = "one image without an experiment's header";
    } else if (has_sweep && glances[i].frames > 0 && glances[i].frames <= most_test_shots) {
      kept[i].left_out = "test shots: only a few frames, beside a sweep";
    }
  }
  return kept;
}

}  // namespace friedel
