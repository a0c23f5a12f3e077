#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/md5.h"

namespace friedel {

/// Immutable values that many workers read, such as a mask. Copies share the values, and the digest of their
/// content finds the one copy on each GPU.
template <class T>
class Table {
 public:
  Table() : Table(std::vector<T>{}) {}
  explicit Table(std::vector<T> values)
      : values_(std::make_shared<const std::vector<T>>(std::move(values))), digest_(content_digest(*values_)) {}

  std::span<const T> values() const { return *values_; }
  const std::string& digest() const { return digest_; }

 private:
  std::shared_ptr<const std::vector<T>> values_;
  std::string digest_;
};

}  // namespace friedel
