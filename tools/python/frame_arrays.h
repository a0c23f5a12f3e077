#pragma once

#include <nanobind/ndarray.h>

#include "tools/python/array_engines.h"

namespace friedel::python {

/// Takes over a DLPack capsule with one frame or a stack of them, and keeps its memory alive.
class FrameArray {
 public:
  /// Throws UsageError for a type, a shape or strides that engines cannot read without a copy.
  FrameArray(nanobind::handle capsule, const Detector& detector);

  const CallerFrames& frames() const { return frames_; }
  bool is_stack() const { return array_.ndim() == 3; }

 private:
  nanobind::ndarray<nanobind::ro> array_;
  CallerFrames frames_;
};

}  // namespace friedel::python
