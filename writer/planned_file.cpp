#include "writer/planned_file.h"

#include <atomic>
#include <future>
#include <mutex>

#include "common/md5.h"
#include "common/parallel.h"
#include "writer/staged_files.h"

namespace friedel {
namespace {

/// Whoever first asks for a piece makes it, so that no thread waits for work that has not begun.
class Pieces {
 public:
  explicit Pieces(const PlannedFile& plan) : plan_(plan), made_(plan.starts.size() - 1), body_(plan.starts.back()) {}

  std::size_t count() const { return made_.size(); }
  std::span<const std::byte> piece(std::size_t i) {
    const auto bytes = body_.as<std::byte>().subspan(plan_.starts[i], plan_.starts[i + 1] - plan_.starts[i]);
    std::call_once(made_[i], plan_.fill, i, bytes);
    return bytes;
  }
  /// Makes all, the earliest first, and returns the head and the tail.
  FileContent finish() {
    std::atomic<std::size_t> next = 0;
    parallel_for(count(), [&](std::size_t) { piece(next++); });
    return plan_.covers ? plan_.covers(body_.bytes()) : FileContent{};
  }
  Buffer& body() { return body_; }

 private:
  const PlannedFile& plan_;
  std::vector<std::once_flag> made_;
  Buffer body_;
};

}  // namespace

FileContent content_of(const PlannedFile& plan) {
  Pieces pieces(plan);
  FileContent content = pieces.finish();
  content.body = std::move(pieces.body());
  return content;
}

std::string stage_with_md5(StagedFiles& files, const std::string& path, const PlannedFile& plan) {
  Pieces pieces(plan);
  Md5 md5;
  const auto hash = [&] {
    for (std::size_t i = 0; i < pieces.count(); ++i) md5.add(pieces.piece(i));
  };
  auto hashing = std::async(thread_count() > 1 ? std::launch::async : std::launch::deferred, hash);
  files.add(path, pieces.finish(), pieces.body().bytes());
  hashing.get();
  return md5.hex();
}

}  // namespace friedel
