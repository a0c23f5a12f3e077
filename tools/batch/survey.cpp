#include "tools/batch/survey.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/errors.h"
#include "common/md5.h"
#include "reader/candidates.h"
#include "reader/images/file_names.h"
#include "tools/batch/names.h"
#include "tools/batch/record.h"

namespace friedel::batch {
namespace {

namespace fs = std::filesystem;

// Without the folders, so that the same files under another mount point are the same.
std::string fingerprint_of(const std::vector<Candidate>& candidates, const std::string& settings) {
  std::set<std::string> lines;
  for (const Candidate& candidate : candidates) {
    for (const std::vector<std::string>* files : {&candidate.inputs, &candidate.data_files}) {
      for (const std::string& file : *files) lines.insert(fs::path(file).filename().string() + "/" + stamp_of(file));
    }
  }
  std::string text = settings;
  for (const std::string& line : lines) text += "\n" + line;
  return md5_hex(text);
}

Entry entry_of_folder(const Survey& survey, const std::vector<Candidate>& candidates, const Options& options) {
  Entry entry{{survey.name, visible(survey.folder)}, survey.folder, fingerprint_of(candidates, options.settings)};
  if (std::ranges::count(candidates, "", &Candidate::left_out) == 0) entry.row.message = candidates[0].left_out;
  return entry;
}

Entry entry_of(const Survey& survey, const Candidate& candidate, const Options& options) {
  const BatchRow row{.name = survey.name + "/" + result_name(candidate.stem),
                     .input = visible(candidate.title),
                     .message = candidate.left_out};
  return {row, candidate.inputs[0], fingerprint_of({candidate}, options.settings)};
}

}  // namespace

std::vector<Entry> run_survey(const Survey& survey, const Options& options) {
  std::vector<Candidate> candidates = list_candidates(survey.folder);
  std::erase_if(candidates,
                [&](const Candidate& one) { return std::ranges::count(survey.sources, one.inputs[0]) == 0; });
  candidates = examine_candidates(std::move(candidates));
  std::vector<Entry> entries;
  if (!options.by_folder) {
    for (const Candidate& candidate : candidates) entries.push_back(entry_of(survey, candidate, options));
  } else if (!candidates.empty()) {
    entries.push_back(entry_of_folder(survey, candidates, options));
  }
  for (Entry& entry : entries) {
    if (entry.row.message.empty()) {
      Record(options.output, entry).recall();
    } else {
      entry.row.status = BatchStatus::skipped;
    }
  }
  return entries;
}

std::vector<std::string> inputs_of(const Entry& entry, const Options& options) {
  if (options.by_folder || has_hdf5_name(entry.source)) return {entry.source};
  for (Candidate& candidate : list_candidates(fs::path(entry.source).parent_path())) {
    if (candidate.inputs[0] == entry.source) return std::move(candidate.inputs);
  }
  throw FileError(entry.source, "its series changed while the batch ran. Start the batch again.");
}

}  // namespace friedel::batch
