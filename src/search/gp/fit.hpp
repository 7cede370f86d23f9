#pragma once

#include "search/gp/gaussian_process.hpp"

namespace ztune::gp {

/// Independent normal beliefs about a kernel's settings. One with no deviation is fixed.
struct KernelPrior {
    explicit KernelPrior(const EncodedSpace& space);

    void set(Index index, double typical, double spread);

    Vector mean;
    Vector stddev;
};

/// What a kernel is fitted to.
struct TrainingData {
    Matrix points;
    /// A column for each way of scaling the values, and the log of each way's weight.
    Matrix values;
    Vector log_weights;
    /// Each value's variance, besides what is learned.
    Vector known_noise;
    /// How much of `Kernel::rank_noise` each value has.
    Vector rank_noise_weights;

    [[nodiscard]] Vector noise(const Kernel& kernel) const;
};

/// Which of `count` points a kernel is fitted to: all of a short study's, where each trial counts,
/// or some spread evenly over a long one's. Fitting is most of a suggestion's time.
std::vector<Index> rows_to_fit(Index count);

/// How probable a kernel's settings are, given a sample. They are measured from the prior's mean,
/// in its deviations.
class MarginalLikelihood {
public:
    /// All must outlive this.
    MarginalLikelihood(const EncodedSpace& space, const KernelPrior& prior, const Trends& trends,
                       const TrainingData& sample);

    /// The log of the sample's likelihood, and its gradient if that is asked for.
    double log_likelihood(const Vector& params, Vector* gradient = nullptr);
    /// The most probable place that it finds from `start`.
    Vector map_estimate(Vector start, int calls);
    /// The column of the sample's values that fits best there.
    Index best_warp(const Vector& params);
    [[nodiscard]] Kernel kernel(const Vector& params) const;

private:
    const EncodedSpace* space_;
    const KernelPrior* prior_;
    const TrainingData* data_;
    Matrix trend_covariance_;
    Matrix residuals_;
    /// How probable each way of scaling was at the last call of `likelihood`.
    Vector warp_posterior_;
};

} // namespace ztune::gp
