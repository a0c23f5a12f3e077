#include "reader/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/errors.h"
#include "reader/folders.h"
#include "reader/images/file_names.h"
#include "reader/images/image_series.h"
#include "reader/io/text.h"
#include "reader/nexus/hdf5.h"
#include "reader/nexus/master.h"

namespace friedel {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> list_folder(const fs::path& folder, bool folders = false) {
  std::vector<std::string> paths;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (!name.string().starts_with('.') && entry->is_directory(ignored) == folders)
      paths.push_back((folder / name).string());
  }
  if (error) throw FileError(folder.string(), "the folder cannot be read: " + error.message());
  std::ranges::sort(paths);
  return paths;
}

/// Opens files, and keeps what it could not open apart from what it could.
class Collector {
 public:
  void add(const std::vector<std::string>& paths) {
    std::vector<std::string> containers, images;
    for (const std::string& path : paths) {
      (has_hdf5_name(path) || (!has_image_name(path) && hdf5::is_hdf5_file(path)) ? containers : images)
          .push_back(path);
    }
    // Masters come first, because they name the data files, which then need no look of their own.
    std::ranges::stable_partition(containers, [](const std::string& path) {
      return text::mentions(fs::path(path).filename().string(), "master");
    });
    for (const std::string& path : containers) {
      if (!used_.contains(identity_of(path))) attempt(path, [&] { add_master(path); });
    }
    for (const std::vector<std::string>& group : group_by_template(images)) {
      attempt(group[0], [&] { add_images(group); });
    }
    std::erase_if(failures, [&](const Failure& failure) { return used_.contains(identity_of(failure.path)); });
    std::ranges::stable_partition(failures, &Failure::is_fault);
  }

  struct Failure {
    std::string path, message;
    bool is_fault = true;  ///< Or merely an HDF5 file of another kind
  };
  std::vector<Series> series;
  std::vector<Failure> failures;

 private:
  template <class Open>
  void attempt(const std::string& path, Open open) {
    try {
      open();
    } catch (const Error& error) {
      failures.push_back({path, error.what()});
    }
  }

  void add_images(const std::vector<std::string>& group) {
    std::ranges::move(open_image_series(group), std::back_inserter(series));
  }

  void add_master(const std::string& path) {
    if (!hdf5::is_hdf5_file(path)) return add_images({path});
    std::optional<Series> master = open_master(path);
    if (!master) {
      return failures.push_back(
          {path, path + ": an HDF5 file that describes no detector. If it holds images, give their master file instead",
           false});
    }
    used_.insert(identity_of(path));
    // Diamond writes x.nxs and x_master.h5 for the same frames.
    if (!master->data_files.empty() && repeats_a_series(*master)) return;
    for (const std::string& file : master->data_files) used_.insert(identity_of(file));
    series.push_back(std::move(*master));
  }

  bool repeats_a_series(const Series& master) const {
    return std::ranges::any_of(series, [&](const Series& known) {
      return known.frames.size() == master.frames.size() && known.header.angle == master.header.angle &&
             !known.data_files.empty() && identity_of(known.data_files[0]) == identity_of(master.data_files[0]);
    });
  }

  std::set<std::string> used_;
};

FileError empty_folder(const std::string& folder) {
  std::string cause = "the folder holds no master file and no images";
  if (std::error_code ignored; fs::exists(fs::path(folder) / "XDS.INP", ignored)) {
    cause += ". To process what its XDS.INP describes, name that file";
  } else if (const auto below = list_folder(folder, true); !below.empty()) {
    const auto images = std::ranges::find_if(below, [](const std::string& path) { return path.ends_with("/images"); });
    cause += fmt::format(". Folders within it are not searched: name one, such as '{}'",
                         images == below.end() ? below[0] : *images);
  }
  return {folder, cause};
}

std::vector<Series> series_in_folder(const std::string& folder, Purpose purpose, Warnings& warnings) {
  std::vector<std::string> paths = list_folder(folder);
  std::erase_if(paths, [](const std::string& path) { return !has_hdf5_name(path) && !has_image_name(path); });
  Collector found;
  found.add(paths);
  if (found.series.empty() && found.failures.empty()) throw empty_folder(folder);
  if (found.series.empty()) throw Error(2, found.failures[0].message);
  for (const Collector::Failure& failure : found.failures) {
    if (failure.is_fault) warnings.push_back({"ignored_files", failure.message});
  }
  return choose_from_folder(std::move(found.series), Notes(folder, purpose, warnings), purpose);
}

std::vector<std::string> expand_template(const fs::path& pattern) {
  std::vector<std::string> paths = list_folder(pattern.parent_path());
  const std::string name = pattern.filename().string();
  std::erase_if(paths, [&](const std::string& path) { return !fits_template(path.substr(path.rfind('/') + 1), name); });
  if (paths.empty()) throw FileError(pattern.string(), "no file fits this template. Each # stands for one digit");
  return paths;
}

}  // namespace

std::vector<Series> find_series(const std::vector<std::string>& inputs, Purpose purpose, Warnings& warnings) {
  std::vector<Series> all;
  std::vector<std::string> files;
  std::set<std::string> folders;
  for (const std::string& input : inputs) {
    std::error_code error;
    const fs::path path = fs::path(input);
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status)) {
      if (folders.insert(identity_of(input)).second)
        std::ranges::move(series_in_folder(input, purpose, warnings), std::back_inserter(all));
    } else if (fs::exists(status)) {
      files.push_back(input);
    } else if (path.filename().string().find_first_of("#?*") != std::string::npos) {
      std::ranges::move(expand_template(path), std::back_inserter(files));
    } else {
      throw FileError(input, status.type() == fs::file_type::not_found ? "no such file or folder"
                                                                       : "cannot be read: " + error.message());
    }
  }
  Collector named;
  named.add(files);
  if (!named.failures.empty()) throw Error(2, named.failures[0].message);
  std::ranges::move(named.series, std::back_inserter(all));

  // A series that is named twice, by itself and by its folder, would count its reflections twice.
  std::set<std::pair<std::string, int>> seen;
  std::erase_if(all, [&](const Series& series) {
    return !seen.emplace(identity_of(series.name), series.frames.empty() ? 0 : series.frames[0].number).second;
  });
  return all;
}

}  // namespace friedel
