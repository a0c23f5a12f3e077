#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "image_analysis/azimuthal/azimuthal_integrator.h"
#include "image_analysis/spots/spot_finder.h"

namespace friedel {

struct ScannedImage {
  std::vector<StrongPixel> strong;
  std::span<const BinSums> sums;  ///< Valid until the next scan
};

/// The two engines that judge_image needs, on one stream.
class ImageScanner {
 public:
  ImageScanner(const Backend& backend, const BinTable& table)
      : finder_(make_spot_finder(backend)),
        integrator_(make_azimuthal_integrator(backend, table)),
        bins_(table.layout.bin_count()) {}

  std::vector<ScannedImage> scan(const FrameBatch& batch) {
    finder_->detect(batch);
    integrator_->integrate(batch);
    auto strong = finder_->extract();
    const std::span<const BinSums> sums = integrator_->sums();
    std::vector<ScannedImage> images(strong.size());
    for (std::size_t i = 0; i < images.size(); ++i) images[i] = {std::move(strong[i]), sums.subspan(i * bins_, bins_)};
    return images;
  }

 private:
  std::unique_ptr<SpotFinder> finder_;
  std::unique_ptr<AzimuthalIntegrator> integrator_;
  std::size_t bins_;
};

}  // namespace friedel
