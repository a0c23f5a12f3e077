#include "writer/staged_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "common/errors.h"
#include "common/file_writing.h"
#include "common/hosting.h"
#include "common/parallel.h"

namespace friedel {
namespace {

namespace fs = std::filesystem;

std::atomic<int> deferred_signal = 0;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

}  // namespace

class StagedFiles::DeferredSignals {
 public:
  DeferredSignals() {
    const std::lock_guard lock(mutex_);
    if (users_++ > 0) return;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      sigaction(numbers[i], nullptr, &before_[i]);
      if (before_[i].sa_handler == SIG_IGN) continue;
      struct sigaction action = {};
      action.sa_flags = SA_RESTART;
      // Ignored, the limit on a file's size fails the write as a full disk does.
      action.sa_handler = numbers[i] == SIGXFSZ ? SIG_IGN : +[](int number) { deferred_signal = number; };
      sigaction(numbers[i], &action, nullptr);
    }
  }
  ~DeferredSignals() {
    const std::lock_guard lock(mutex_);
    if (--users_ > 0) return;
    for (std::size_t i = 0; i < numbers.size(); ++i) sigaction(numbers[i], &before_[i], nullptr);
    if (const int number = deferred_signal.exchange(0)) std::raise(number);
  }

 private:
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
  static inline std::mutex mutex_;
  static inline int users_ = 0;
  static inline std::array<struct sigaction, numbers.size()> before_;
};

class StagedFiles::File {
 public:
  explicit File(std::string path) : path_(std::move(path)) {
    std::error_code ignored;
    const fs::file_status status = fs::status(path_, ignored);
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      throw FileError(path_, "is a folder or a device, not a file. Choose another name with -o.");
    }
    if (access("/proc/self/fd", X_OK) == 0) {
      descriptor_ = open(folder_of(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (descriptor_ >= 0) return;
    take_temporary_name(
        [&](const char* name) { return descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666); });
  }
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  const std::string& path() const { return path_; }

  void append(std::span<const std::byte> bytes) const {
    if (const int code = write_fully(descriptor_, bytes)) throw unwritable(path_, code);
  }

  /// File systems start to write a file out before they let it replace another. That need not wait for the rest.
  void prepare_to_replace() const {
    if (access(path_.c_str(), F_OK) == 0) sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
  }

  /// All that can still fail for want of space: the name's entry, and a network file system's last writes.
  void finish() {
    if (temporary_.empty()) {
      const std::string unnamed = fmt::format("/proc/self/fd/{}", descriptor_);
      take_temporary_name(
          [&](const char* name) { return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
    }
    if (close(std::exchange(descriptor_, -1)) != 0) throw unwritable(path_, errno);
  }

  void replace_earlier() {
    if (std::rename(temporary_.c_str(), path_.c_str()) != 0) throw unwritable(path_, errno);
    temporary_.clear();
  }

 private:
  template <class Create>
  void take_temporary_name(const Create& create) {
    static std::atomic<int> serial = 0;
    while (true) {
      const fs::path name = folder_of(path_) / fmt::format(".friedel-{}-{}.partial", getpid(), serial++);
      if (create(name.c_str()) >= 0) {
        temporary_ = name;
        return;
      }
      if (errno != EEXIST) throw unwritable(path_, errno);
    }
  }

  std::string path_, temporary_;
  int descriptor_ = -1;
};

StagedFiles::StagedFiles() : signals_(is_hosted() ? nullptr : std::make_unique<DeferredSignals>()) {}
StagedFiles::~StagedFiles() = default;

void StagedFiles::add(const std::string& path, const FileContent& covers, std::span<const std::byte> body) {
  auto file = std::make_unique<File>(path);
  file->append(std::as_bytes(std::span(covers.head)));
  file->append(body);
  file->append(std::as_bytes(std::span(covers.tail)));
  file->prepare_to_replace();
  const std::lock_guard lock(mutex_);
  files_.push_back(std::move(file));
}

void StagedFiles::add_text(const std::string& path, const TextSource& source) {
  auto file = std::make_unique<File>(path);
  source([&](std::string_view piece) {
    stop_if_interrupted(path);
    file->append(std::as_bytes(std::span(piece)));
  });
  const std::lock_guard lock(mutex_);
  files_.push_back(std::move(file));
}

void StagedFiles::stop_if_interrupted(const std::string& path) const {
  if (deferred_signal != 0) throw FileError(path, "was not written, because the run was interrupted.");
}

void StagedFiles::publish() {
  if (files_.empty()) return;
  std::ranges::sort(files_, {}, &File::path);
  for (const auto& file : files_) file->finish();
  stop_if_interrupted(files_[0]->path());
  // Side by side, because replacing a large file takes as long as freeing its pages.
  parallel_for(files_.size(), [&](std::size_t i) { files_[i]->replace_earlier(); });
  files_.clear();
}

void write_whole_file(const std::string& path, const FileContent& content) {
  StagedFiles files;
  files.add(path, content);
  files.publish();
}

void check_writable(const std::string& path) {
  std::error_code error;
  fs::create_directories(folder_of(path), error);
  if (error) throw unwritable(path, error.value());
  if (access(path.c_str(), F_OK) != 0 && errno == ENAMETOOLONG) throw unwritable(path, errno);
  StagedFiles().add(path, {.head = "probe"});
}

}  // namespace friedel
