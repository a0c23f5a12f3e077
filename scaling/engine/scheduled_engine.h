#pragma once

#include <algorithm>
#include <utility>

#include "scaling/engine/normal_equations.h"
#include "scaling/engine/scaling_engine.h"
#include "scaling/engine/weighing.h"

namespace friedel::scaling {

std::unique_ptr<ScalingEngine> make_gpu_scaling_engine(const Backend& backend, std::span<const Sample> samples,
                                                       std::span<const Reflection> reflections);

/// The engine of both back ends.
template <class Schedule>
class ScheduledEngine final : public ScalingEngine {
 public:
  ScheduledEngine(const Backend& backend, std::span<const Sample> samples, std::span<const Reflection> reflections)
      : schedule_(backend), host_reflections_(reflections), sample_count_(samples.size()) {
    samples_.borrow(samples);
    reflections_.borrow(reflections);
    scaled_.resize(samples.size());
    means_.resize(reflections.size());
  }

  void apply_scales(std::span<const SweepLayout> layouts, std::span<const double> parameters,
                    std::span<const FrameNoise> noise) override {
    layouts_.upload(layouts);
    parameters_.upload(parameters);
    noise_.upload(noise);
    schedule_.for_each("scales", sample_count_,
                       ApplyScale{samples_.data(), layouts_.data(), parameters_.data(), noise_.data(), scaled_.data()});
  }

  HostArray<ReflectionMeans> weigh(const VarianceModel& model, std::span<const ShellPrior> priors) override {
    model_ = model;
    priors_.upload(priors);
    schedule_.for_each(
        "weights", means_.size(),
        WeighReflection{samples_.data(), reflections_.data(), priors_.data(), model, scaled_.data(), means_.data()});
    return means_.fetch();
  }

  VarianceSums variance_sums(bool mates_together) override {
    constexpr std::size_t samples_in_block = 128;
    const std::size_t block = samples_in_block * means_.size() / (sample_count_ + 1) + 1;
    variance_sums_.resize((means_.size() + block - 1) / block);
    schedule_.for_each("variance sums", variance_sums_.size(),
                       SumVariances{samples_.data(), reflections_.data(), means_.size(), block, scaled_.data(),
                                    means_.data(), model_, mates_together, variance_sums_.data()});
    VarianceSums total{};
    for (const VarianceSums& part : variance_sums_.fetch()) {
      for (int k = 0; k < variance_source_count; ++k) {
        total.right_side[k] += part.right_side[k];
        for (int j = 0; j <= k; ++j) total.matrix[k][j] += part.matrix[k][j];
      }
      total.degrees_of_freedom += part.degrees_of_freedom;
    }
    return total;
  }

  NormalEquations normal_equations() override {
    const int size = static_cast<int>(parameters_.size());
    const ChunkShape shape{(size + 3) / 4 * 4};
    chunk_starts_.upload(split_into_chunks(shape));
    const std::size_t chunks = chunk_starts_.size() - 1;
    rows_.resize(sample_count_);

    chunk_sums_.resize_and_zero(chunks * shape.size());
    total_.resize(shape.result_size());

    schedule_.for_each("design rows", sample_count_, FillDesignRow{samples_.data(), layouts_.data(), rows_.data()});
    find_terms();
    schedule_.for_each_team("normal equations", chunks,
                            AccumulateChunk{reflections_.data(), chunk_starts_.data(), rows_.data(), terms_.data(),
                                            shape, chunk_sums_.data()});
    schedule_.for_each("sum of chunks", total_.size(), AddChunks{chunk_sums_.data(), chunks, shape, total_.data()});

    const HostArray<double> total = total_.fetch();
    const double* right_side = total.data() + shape.row(shape.stride);
    NormalEquations equations{SquareMatrix(size), {right_side, right_side + size}};
    for (int row = 0; row < size; ++row) std::copy_n(&total[shape.row(row)], row + 1, &equations.matrix(row, 0));
    return equations;
  }

  HostArray<FitTerm> fit_terms() override {
    find_terms();
    return terms_.fetch();
  }

  HostArray<MergeSums> merge() override {
    merge_sums_.resize(means_.size());
    schedule_.for_each(
        "merging", means_.size(),
        MergeReflection{samples_.data(), reflections_.data(), scaled_.data(), means_.data(), merge_sums_.data()});
    return merge_sums_.fetch();
  }

  HostArray<ScaledSample> scaled_samples() override { return scaled_.fetch(); }

 private:
  template <class T>
  using Buffer = typename Schedule::template Buffer<T>;
  template <class T>
  using Input = typename Schedule::template Input<T>;

  void find_terms() {
    terms_.resize(sample_count_);
    schedule_.for_each("fit terms", means_.size(),
                       FindFitTerms{samples_.data(), reflections_.data(), priors_.data(), scaled_.data(), means_.data(),
                                    terms_.data()});
  }

  /// The first reflection of each chunk, and the end. The split depends on the data alone.
  std::vector<std::uint32_t> split_into_chunks(ChunkShape shape) const {
    constexpr std::size_t fewest_samples = 1024, most_chunks = 128, most_sums = std::size_t{1} << 23;
    const std::size_t chunks = std::clamp<std::size_t>(most_sums / shape.size(), 1, most_chunks);
    const std::size_t samples = std::max(fewest_samples, sample_count_ / chunks + 1);
    std::vector<std::uint32_t> starts{0};
    for (std::uint32_t r = 0; r < host_reflections_.size(); ++r) {
      if (host_reflections_[r].first >= starts.size() * samples) starts.push_back(r);
    }
    starts.push_back(static_cast<std::uint32_t>(host_reflections_.size()));
    return starts;
  }

  Schedule schedule_;
  std::span<const Reflection> host_reflections_;
  std::size_t sample_count_;
  VarianceModel model_{};
  Input<Sample> samples_{schedule_, "the observations to scale"};
  Input<Reflection> reflections_{schedule_, "the unique reflections"};
  Buffer<SweepLayout> layouts_{schedule_, "the scale model"};
  Buffer<double> parameters_{schedule_, "the scale parameters"};
  Buffer<FrameNoise> noise_{schedule_, "the frames' noise"};
  Buffer<ShellPrior> priors_{schedule_, "the resolution shells"};
  Buffer<ScaledSample> scaled_{schedule_, "the scaled observations"};
  Buffer<ReflectionMeans> means_{schedule_, "the mean intensities"};
  Buffer<VarianceSums> variance_sums_{schedule_, "the error model's sums"};
  Buffer<std::uint32_t> chunk_starts_{schedule_, "the chunks of the scale fit"};
  Buffer<DesignRow> rows_{schedule_, "the scale fit's derivatives"};
  Buffer<FitTerm> terms_{schedule_, "the scale fit's residuals"};
  Buffer<double> chunk_sums_{schedule_, "the scale fit's partial sums"};
  Buffer<double> total_{schedule_, "the scale fit's normal equations"};
  Buffer<MergeSums> merge_sums_{schedule_, "the merged intensities"};
};

}  // namespace friedel::scaling
