#pragma once

#include "pipeline/image_job.h"

namespace friedel {

/// Throws UsageError if there are more images than the grid has cells.
SpotsResult count_spots(ImageJob& job, const ImageGroups& images, std::optional<ScanGrid> grid);

/// PREFIX.csv, PREFIX.json, PREFIX.html and, for a grid scan, PREFIX.svg: all or none.
void write_spots_files(const ImageJob& job, const ImageGroups& images, const SpotsResult& result,
                       const std::string& prefix);

}  // namespace friedel
