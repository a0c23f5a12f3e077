#pragma once

#include <cstddef>
#include <string>

#include "common/parallel.h"

namespace friedel {

/// Appends to `text` what `add_row(part, i)` appends to a part of it for each i, formatting in parallel.
template <class AddRow>
void append_rows(std::string& text, std::size_t count, const AddRow& add_row) {
  const auto parts = map_blocks(count, 8192, [&](std::size_t begin, std::size_t end) {
    std::string part;
    for (std::size_t i = begin; i < end; ++i) add_row(part, i);
    return part;
  });
  std::size_t size = text.size();
  for (const std::string& part : parts) size += part.size();
  text.reserve(size);
  for (const std::string& part : parts) text += part;
}

}  // namespace friedel
