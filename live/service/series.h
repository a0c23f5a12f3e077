#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/host_array.h"
#include "indexing/stills/calibration.h"
#include "live/service/spot_joiner.h"
#include "live/service/status.h"
#include "live/stream/folder_scanner.h"
#include "live/stream/series_setup.h"

namespace friedel::live {

/// How far the search for a series' cell has come.
struct CellSearch {
  bool is_queued = false;
  int tries = 0;
  std::optional<Cell> cell;
  int frames = 0;             ///< Of a sweep: those analysed
  bool is_settled = false;    ///< The same: whether to try no more
  int untried_hits = 0;       ///< Of stills
  std::vector<Still> hits;    ///< The same: those that wait for the calibration
  bool has_all_hits = false;  ///< The same: the series has ended
  std::shared_ptr<const Calibration> calibration;
};

/// How far the merging of a running sweep has come.
struct RunningState {
  bool is_queued = false;
  int frames = 0;  ///< Analysed
  double tried_degrees = 0, rest_until = 0;
  double first_time = 0, last_time = 0;  ///< Of those frames
};

/// What outlasts the service, so that a series can be found and processed again.
struct SeriesRecord {
  std::string folder;  ///< Absolute
  std::string name;    ///< As in SeriesSetup
  std::string kind;
  std::string request = "{}", settings = "{}";  ///< As JSON
  std::vector<std::string> inputs;              ///< For open_data_set. None if it has no frames on disk
  bool is_followed = false;                     ///< Whether those lack the configuration's overrides
};

/// What is on disk.
struct StoredSeries {
  std::string master;
  std::shared_ptr<const FrameSource> frames;
  std::vector<bool> written;  ///< Once the writer has finished
};

/// The azimuthal profiles of a series, until they are written. Those beyond a limit of memory are only published.
struct ProfileTable {
  static constexpr std::size_t most_values = std::size_t{1} << 27;

  double q_step = 0;
  std::size_t bins = 0;
  FrameArray<float> values;  ///< Frame after frame
};

/// What the threads that work on one series share.
struct Series {
  Series(int series_number, Settings series_settings, RequestRef series_request)
      : number(series_number), settings(std::move(series_settings)), request(std::move(series_request)) {}

  const int number;
  const Settings settings;  ///< With its request's grid and `process`
  const RequestRef request;
  /// Set before any other thread has the series: the configuration's and the settings', with the request's over them.
  HeaderOverrides overrides;
  IndexingOptions indexing_options;
  std::optional<SeriesRecord> earlier;  ///< Of the series that it processes again. It then has no frames of its own
  /// Set by the intake with the first frame, before any other thread has the series.
  std::optional<SeriesSetup> setup;
  std::optional<ScanGrid> grid;
  bool is_only_kept = false;  ///< Neither analysed nor merged
  /// Set by the intake before it lets go.
  std::vector<std::string> followed_files;
  bool is_withdrawn = false;  ///< Another series has all its frames, so it leaves no files
  double last_frame_at = 0;
  std::vector<FileState> followed_states;  ///< Set by the finisher, when it gets the series

  /// The intake, the writer and each frame that waits for analysis. The last one starts the series' final work.
  std::atomic<int> holders = 1;
  std::atomic<bool> cancelled = false, has_ended = false;
  SpotJoiner spots;

  std::mutex mutex;  ///< For the rest
  CellSearch search;
  RunningState running;
  StoredSeries stored;
  ProfileTable profiles;
  std::string folder;

  bool is_sweep() const { return setup->kind == SeriesKind::sweep; }
  bool has_indexed_stills() const { return setup->kind == SeriesKind::stills || setup->kind == SeriesKind::grid; }
  bool is_merged() const {
    return (is_sweep() || setup->kind == SeriesKind::stills) && settings.process && request->refusal.empty();
  }
  bool has_folder() const { return earlier || (setup && !is_withdrawn); }
};

using SeriesRef = std::shared_ptr<Series>;
/// Ends one of a series' holds.
using Release = std::function<void(const SeriesRef&)>;

}  // namespace friedel::live
