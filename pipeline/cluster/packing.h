#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "common/warning.h"
#include "pipeline/cluster/transport.h"

/// Values as bytes, for another process of the same program on the same kind of processor.
///
/// A struct that holds more than plain numbers lists its members once, for both directions:
/// `void members(auto& visit, Thing& x) { visit(x.a, x.b); }`, in the struct's namespace.
namespace friedel {

void members(auto& visit, Warning& x) { visit(x.code, x.message); }

/// Walks through values. `Direction` has `count(list)`, which comes before a list's items, and `copy(bytes)`.
template <class Direction>
class MemberWalk {
 public:
  template <class... Values>
  void operator()(Values&... values) {
    (visit(values), ...);
  }

 private:
  template <class T>
  void visit(T& value) {
    Direction& direction = static_cast<Direction&>(*this);
    if constexpr (std::is_trivially_copyable_v<T>) {
      direction.copy(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (!requires { typename T::value_type; }) {
      members(*this, value);
    } else if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      direction.count(value);
      direction.copy(std::as_writable_bytes(std::span(value)));
    } else {
      direction.count(value);
      for (auto& item : value) visit(item);
    }
  }
};

struct Packer : MemberWalk<Packer> {
  void count(const auto& list) {
    std::size_t size = list.size();
    (*this)(size);
  }
  void copy(std::span<std::byte> from) { bytes.insert(bytes.end(), from.begin(), from.end()); }

  Payload bytes;
};

struct Unpacker : MemberWalk<Unpacker> {
  void count(auto& list) {
    std::size_t size = 0;
    (*this)(size);
    list.resize(size);
  }
  void copy(std::span<std::byte> to) {
    if (to.size() > rest.size()) throw std::logic_error("a message from another rank is cut short");
    if (!to.empty()) std::memcpy(to.data(), rest.data(), to.size());
    rest = rest.subspan(to.size());
  }

  std::span<const std::byte> rest;
};

template <class T>
Payload pack(const T& value) {
  Packer packer;
  packer(const_cast<T&>(value));  // Which it only reads
  return std::move(packer.bytes);
}

template <class T>
T unpack(std::span<const std::byte> bytes) {
  T value{};
  Unpacker unpacker;
  unpacker.rest = bytes;
  unpacker(value);
  return value;
}

}  // namespace friedel
