#include "reader/data_set.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/errors.h"
#include "reader/inputs.h"
#include "reader/limits.h"
#include "reader/sweeps.h"

namespace friedel {

namespace {

void report_splits(DataSet& data) {
  for (auto first = data.sweeps.begin(); first != data.sweeps.end();) {
    const auto end =
        std::find_if(first, data.sweeps.end(), [&](const Sweep& sweep) { return sweep.name != first->name; });
    if (end - first > 1) {
      data.warnings.push_back(
          {"series_split",
           fmt::format("{}: read as {} sweeps, because its angles or its set-up change, first at frame {}", first->name,
                       end - first, first[1].experiment.scan.first_frame_number)});
    }
    first = end;
  }
}

}  // namespace

DataSet open_data_set(const std::vector<std::string>& inputs, const HeaderOverrides& overrides, Purpose purpose) {
  if (inputs.empty()) throw UsageError("no input: name a master file, a folder, image files or a template");
  DataSet data;
  int last_frame = 0;
  for (const Series& series : find_series(inputs, purpose, data.warnings)) {
    if (!series.frames.empty()) last_frame = std::max(last_frame, series.frames.back().number);
    std::ranges::move(make_sweeps(series, overrides, purpose, data.warnings), std::back_inserter(data.sweeps));
    if (data.sweeps.size() > limits::sweeps) {
      throw FileError(series.name, fmt::format("the input makes more than the limit of {} sweeps. Name fewer files",
                                               limits::sweeps));
    }
  }
  report_splits(data);
  if (overrides.frames) {
    const auto [first, last] = *overrides.frames;
    if (data.sweeps.empty()) {
      throw UsageError(
          fmt::format("--frames selects nothing: it starts at {}, and frames count from 1 to {}", first, last_frame));
    }
    if (last > last_frame && last < limits::frames) {
      data.warnings.push_back(
          {"missing_frames", fmt::format("--frames ends at {}, but the last frame is {}", last, last_frame)});
    }
  }
  return data;
}

}  // namespace friedel
