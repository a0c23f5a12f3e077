#pragma once

#include <cstddef>
#include <string>

#include "writer/dials/integrated_data.h"
#include "writer/file_content.h"

/// The pair of files that dials.integrate writes. docs/xds-and-dials.md describes their content.
namespace friedel::dials {

/// An .expt file: dxtbx's JSON.
std::string experiment_list(const IntegratedData& data);

/// A .refl file: a reflection table in MessagePack. Throws UsageError if it cannot hold that many rows.
void write_reflection_table(const IntegratedData& data, const TextSink& sink);

/// What ties a sweep's rows to its experiment: in the form of a UUID, and the same for the same geometry.
std::string identifier(const IntegratedData& data, std::size_t sweep);

}  // namespace friedel::dials
