#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace friedel {

/// A failure that the user is told about, with the status that the program exits with.
class Error : public std::runtime_error {
 public:
  Error(int exit_status, const std::string& message) : std::runtime_error(message), exit_status_(exit_status) {}
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

/// Valid input that gave no result: blank images, no lattice.
class NoResultError : public Error {
 public:
  /// Those that a report explains further.
  enum class Cause { other, blank_images, no_lattice, other_cell };

  explicit NoResultError(const std::string& message, Cause cause = Cause::other) : Error(1, message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message) : Error(2, message) {}
};

/// A file that cannot be read or written. `cause` ends with the way out, where there is one.
class FileError : public Error {
 public:
  FileError(const std::string& path, const std::string& cause) : Error(2, path + ": " + cause) {}
};

/// Bytes that break their format. The caller that knows their file turns this into a FileError.
class CorruptDataError : public Error {
 public:
  explicit CorruptDataError(const std::string& cause) : Error(2, cause) {}
};

class GpuError : public Error {
 public:
  enum class Kind { failed, out_of_memory, context_lost, stalled };

  static constexpr int status = 3;

  GpuError(Kind kind, const std::string& message) : Error(status, message), kind_(kind) {}
  Kind kind() const { return kind_; }
  /// The stage that met the error first; empty until one has.
  const std::string& stage() const { return stage_; }
  void blame(std::string stage) {
    if (stage_.empty()) stage_ = std::move(stage);
  }

 private:
  Kind kind_;
  std::string stage_;
};

}  // namespace friedel
