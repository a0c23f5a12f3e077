#include "reader/collector.h"

#include <algorithm>

#include "common/errors.h"
#include "reader/images/file_names.h"
#include "reader/images/image_series.h"
#include "reader/io/text.h"
#include "reader/nexus/hdf5.h"
#include "reader/nexus/master.h"

namespace friedel {

namespace fs = std::filesystem;

std::vector<std::string> list_folder(const fs::path& folder, bool folders) {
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

void Collector::add(const std::vector<std::string>& paths) {
  std::vector<std::string> containers, images;
  for (const std::string& path : paths) {
    (has_hdf5_name(path) || (!has_image_name(path) && hdf5::is_hdf5_file(path)) ? containers : images).push_back(path);
  }
  // Masters come first, because they name the data files, which then need no look of their own.
  std::ranges::stable_partition(
      containers, [](const std::string& path) { return text::mentions(fs::path(path).filename().string(), "master"); });
  for (const std::string& path : containers) {
    if (!used_.contains(identity_of(path))) attempt(path, [&] { add_master(path); });
  }
  for (const std::vector<std::string>& group : group_by_template(images)) {
    attempt(group[0], [&] { add_images(group); });
  }
  std::erase_if(failures, [&](const Failure& failure) { return used_.contains(identity_of(failure.path)); });
  std::ranges::stable_partition(failures, &Failure::is_fault);
}

void Collector::attempt(const std::string& path, const std::function<void()>& open) {
  try {
    open();
  } catch (const Error& error) {
    failures.push_back({path, error.what()});
  }
}

void Collector::add_images(const std::vector<std::string>& group) {
  std::ranges::move(open_image_series(group), std::back_inserter(series));
}

void Collector::add_master(const std::string& path) {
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

bool Collector::repeats_a_series(const Series& master) const {
  return std::ranges::any_of(series, [&](const Series& known) {
    return known.frames.size() == master.frames.size() && known.header.angle == master.header.angle &&
           !known.data_files.empty() && identity_of(known.data_files[0]) == identity_of(master.data_files[0]);
  });
}

}  // namespace friedel
