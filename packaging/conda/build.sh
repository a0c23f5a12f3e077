#!/usr/bin/env bash
set -euo pipefail

options=(-DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_RPATH_USE_LINK_PATH=OFF
  -DFRIEDEL_TESTS=OFF -DFRIEDEL_CUDA="$WITH_CUDA" -DPython_EXECUTABLE="$PYTHON"
  -DFRIEDEL_PLOTLY_JS="$SP_DIR/plotly/package_data/plotly.min.js")
if [ -n "${FRIEDEL_CUDA_ARCHITECTURES:-}" ]; then options+=(-DCMAKE_CUDA_ARCHITECTURES="$FRIEDEL_CUDA_ARCHITECTURES"); fi

# CMAKE_ARGS is conda's list of options, and is meant to be split.
cmake -S . -B build-conda -G Ninja $CMAKE_ARGS "${options[@]}"
# Without nvcc, CMake would quietly build for the CPU alone.
if [ "$WITH_CUDA" = ON ]; then grep -q FRIEDEL_HAS_CUDA=1 build-conda/compile_commands.json; fi
cmake --build build-conda --parallel "$CPU_COUNT"
cmake --install build-conda
cmake --install build-conda --component python --prefix "$SP_DIR"
