#pragma once

#include <hdf5.h>

#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reader/io/stored_pixels.h"

namespace friedel::hdf5 {

/// Held around every use of the library, which many builds do not make safe for threads. Also silences its printing,
/// and teaches it the filters of common/codec, so that no plugin is needed.
class Lock {
 public:
  Lock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

/// Owns an identifier of any kind. False if the call that made it failed.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(const Handle& other);
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  explicit operator bool() const { return id_ >= 0; }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

using Shape = std::vector<hsize_t>;

/// A group or a data set, or nothing: what is absent or of another kind reads as empty, so that lookups can be chained.
class Node {
 public:
  Node() = default;
  Node(Handle handle, std::string path) : handle_(handle), path_(std::move(path)) {}
  /// The root group. Throws FileError.
  static Node open_file(const std::string& path);

  explicit operator bool() const { return static_cast<bool>(handle_); }
  hid_t id() const { return *handle_; }
  const std::string& path() const { return path_; }
  /// Where it really is, past external links.
  std::string file() const;
  std::string path_in_file() const;
  bool is_data_set() const { return handle_ && H5Iget_type(id()) == H5I_DATASET; }

  Node operator/(const std::string& relative) const;
  /// This one if it exists, or else the other.
  Node operator|(const Node& other) const { return *this ? *this : other; }
  /// Of a group's links, sorted.
  std::vector<std::string> names() const;
  /// The groups within this one that have that NX_class.
  std::vector<Node> groups(const std::string& nx_class) const;

  Shape shape() const;
  std::optional<NumberFormat> number_format() const;
  /// Of the data set, or of the attribute if one is named. Numbers written as text count too.
  std::vector<double> numbers(const char* attribute = nullptr) const;
  /// The first of those, if it is finite.
  std::optional<double> number(const char* attribute = nullptr) const;
  std::string text(const char* attribute = nullptr) const;

 private:
  Handle handle_;
  std::string path_;
};

/// The text from one of the library's functions that end in a buffer and its size.
template <class Get, class... Arguments>
std::string name_from(Get get, Arguments... arguments) {
  const ssize_t size = get(arguments..., nullptr, 0);
  std::string name(size > 0 ? size : 0, '\0');
  get(arguments..., name.data(), name.size() + 1);
  return name;
}

Shape shape_of(const Handle& space);
/// Saturates instead of overflowing.
hsize_t element_count(const Shape& shape);

/// Whether the file starts with HDF5's signature, or has it after a user block.
bool is_hdf5_file(const std::string& path);

}  // namespace friedel::hdf5
