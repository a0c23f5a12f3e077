#include "tools/batch/task.h"

#include "tools/batch/names.h"

namespace friedel::batch {

std::string prefix_of(const Entry& entry) {
  const std::string& name = entry.row.name;
  return name + "/" + name.substr(name.rfind('/') + 1);
}

void mark_failed(Entry& entry, int exit_status, const std::string& message) {
  entry.exit_status = exit_status;
  entry.row.status = exit_status == 1 ? BatchStatus::no_result : BatchStatus::failed;
  entry.row.message = message_line(message);
}

Entry unreadable(const std::string& name, const std::string& path, const std::string& message) {
  Entry entry{{name, visible(path)}};
  mark_failed(entry, 2, message);
  return entry;
}

}  // namespace friedel::batch
