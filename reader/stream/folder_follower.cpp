#include "reader/stream/folder_follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "common/errors.h"
#include "reader/images/file_names.h"
#include "reader/stream/data_set_name.h"
#include "reader/stream/folder_scanner.h"
#include "reader/stream/growing_series.h"

namespace friedel {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// A data file of a thousand slow frames takes minutes, so a series that announces more is waited for that much longer.
constexpr int patience_for_announced = 30;
/// Images that announce no number, such as test shots, give way to the next data set after this long.
constexpr std::chrono::milliseconds pause_before_another{2000};
constexpr std::chrono::milliseconds between_scans{50};

/// The same for all files of a data set: its master's path, or its images' template.
std::string key_of(const std::string& path) {
  const NumberedPath parts(path);
  if (!has_hdf5_name(path)) return parts.prefix + "#" + parts.suffix;
  const bool is_data_file = parts.prefix.ends_with("_data_") && parts.suffix == ".h5";
  return is_data_file ? parts.prefix.substr(0, parts.prefix.rfind("_data_")) + "_master.h5" : path;
}

struct Candidate {
  std::string key;
  std::unique_ptr<GrowingSeries> series;
  Clock::time_point active;
  std::optional<StreamStart> start;
};

/// What tells a data set that was given from one that has grown since, or has taken its name.
struct Given {
  std::size_t frames = 0;
  FileState first_file;
  std::size_t first_frame_hash = 0;
};

std::size_t hash_of(const StreamImage& image) {
  const Bytes bytes = image.channels[0].bytes;
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

class FolderFollower::State {
 public:
  State(const std::string& folder, const FollowOptions& options, const std::string& ignored_folder)
      : options_(options), scanner_(folder, ignored_folder) {
    const fs::file_time_type recent = fs::file_time_type::clock::now() - options.patience;
    for (const auto& [path, state] : scanner_.changes()) {
      if (options.include_existing || state.changed > recent) note(path);
    }
  }

  std::optional<StreamMessage> next() {
    scan();
    if (!current_) return begin_series();
    std::optional<StreamImage> image = std::exchange(first_image_, std::nullopt);
    if (!image) image = current_->series->next_image();
    if (image) {
      current_->active = Clock::now();
      image->series = id_;
      return *image;
    }
    return has_ended(*current_) ? std::optional<StreamMessage>(end_series(*current_)) : std::nullopt;
  }

  Warnings warnings;

 private:
  void scan() {
    const Clock::time_point began = Clock::now();
    if (began < next_scan_) return;
    for (const auto& [path, state] : scanner_.changes()) note(path);
    // However large the tree is, looking takes at most a fifth of the time.
    next_scan_ = Clock::now() + std::max<Clock::duration>(between_scans, 4 * (Clock::now() - began));
  }

  void note(const std::string& path) {
    const std::string key = key_of(path);
    Candidate& candidate = current_ && current_->key == key ? *current_ : candidate_for(key, path);
    candidate.series->add(path);
    candidate.active = Clock::now();
  }

  Candidate& candidate_for(const std::string& key, const std::string& path) {
    if (const auto known = std::ranges::find(waiting_, key, &Candidate::key); known != waiting_.end()) return *known;
    Candidate& candidate = waiting_.emplace_back(key, has_hdf5_name(path) ? growing_master(key) : growing_images());
    for (const std::string& other : scanner_.files_beside(path)) {
      if (key_of(other) == key) candidate.series->add(other);
    }
    return candidate;
  }

  static bool is_ready(Candidate& candidate) {
    if (!candidate.start) candidate.start = candidate.series->start();
    return candidate.start.has_value();
  }

  bool is_idle(const Candidate& candidate, Clock::duration time) const {
    // Time that the caller spent elsewhere says nothing until the folder has been looked at again.
    return next_scan_ - between_scans > candidate.active + time;
  }

  bool has_ended(const Candidate& candidate) {
    if (candidate.series->is_complete()) return true;
    if (is_idle(candidate, (announces_frames_ ? patience_for_announced : 1) * options_.patience)) return true;
    const bool expects_more = announces_frames_ || !candidate.series->obstacle().empty();
    return is_idle(candidate, expects_more ? options_.patience : pause_before_another) &&
           std::ranges::any_of(waiting_, is_ready);
  }

  void warn_of_obstacle(const Candidate& candidate, const char* code) {
    const std::string obstacle = candidate.series->obstacle();
    if (!obstacle.empty()) warnings.push_back({code, "waited in vain: " + obstacle});
  }

  /// A file's last change, such as its closing, often comes after its last frame.
  bool was_given(const GrowingSeries& series, std::size_t first_frame_hash) const {
    const auto given = given_.find(series.first_file());
    if (given == given_.end() || given->second.frames != series.frame_count()) return false;
    const FileState now = FileState::of(series.first_file()), then = given->second.first_file;
    return given->second.first_frame_hash == first_frame_hash && now.changed < then.changed + options_.patience;
  }

  std::optional<StreamMessage> begin_series() {
    for (auto candidate = waiting_.begin(); candidate != waiting_.end();) {
      std::optional<StreamImage> first = is_ready(*candidate) ? candidate->series->next_image() : std::nullopt;
      if (first && !was_given(*candidate->series, hash_of(*first))) {
        current_ = std::move(*candidate);
        waiting_.erase(candidate);
        return start_of(*current_, *first);
      }
      const bool is_given_up = !first && is_idle(*candidate, patience_for_announced * options_.patience);
      if (is_given_up) warn_of_obstacle(*candidate, "ignored_files");
      candidate = first || is_given_up ? waiting_.erase(candidate) : std::next(candidate);
    }
    return std::nullopt;
  }

  StreamStart start_of(const Candidate& candidate, const StreamImage& first) {
    ++id_.number;
    id_.unique = fmt::format("files-{}", id_.number);
    first_image_ = first;
    first_frame_hash_ = hash_of(first);
    StreamStart start = candidate.start.value_or(StreamStart{});
    start.series = id_;
    start.name = data_set_name(start.name);
    announces_frames_ = start.frame_count > 0;
    return start;
  }

  StreamEnd end_series(const Candidate& candidate) {
    const GrowingSeries& series = *candidate.series;
    if (!series.is_complete()) warn_of_obstacle(candidate, "missing_frames");
    given_[series.first_file()] = {series.frame_count(), FileState::of(series.first_file()), first_frame_hash_};
    StreamEnd end{id_, series.files()};
    current_.reset();
    return end;
  }

  FollowOptions options_;
  FolderScanner scanner_;
  Clock::time_point next_scan_;
  std::list<Candidate> waiting_;
  std::map<std::string, Given> given_;

  std::optional<Candidate> current_;
  SeriesId id_;
  bool announces_frames_ = false;
  std::optional<StreamImage> first_image_;
  std::size_t first_frame_hash_ = 0;
};

FolderFollower::FolderFollower(const std::string& folder, const FollowOptions& options,
                               const std::string& ignored_folder) {
  std::error_code error;
  const fs::directory_iterator probe(folder, error);
  if (error)
    throw FileError(folder, fmt::format("cannot be followed ({}). Name a folder that exists", error.message()));
  state_ = std::make_unique<State>(folder, options, ignored_folder);
}

FolderFollower::~FolderFollower() = default;

std::optional<StreamMessage> FolderFollower::next() { return state_->next(); }
Warnings FolderFollower::take_warnings() { return std::exchange(state_->warnings, {}); }

}  // namespace friedel
