#pragma once

#include "search/gp/gaussian_process.hpp"

namespace ztune::gp {

/// Independent normal priors on the logs of a kernel's hyperparameters. A hyperparameter whose
/// standard deviation is 0 is fixed.
struct KernelPrior {
    explicit KernelPrior(const EncodedSpace& space);

    void set(Index index, double typical, double spread);

    Vector mean;
    Vector stddev;
};

struct TrainingData {
    Matrix points;
    /// One column for each output warp, and the log of each warp's weight.
    Matrix values;
    Vector log_weights;
    /// Each value's noise variance, in addition to the learned noise.
    Vector known_noise;
    /// How much of `Kernel::rank_noise` each value has.
    Vector rank_noise_weights;

    [[nodiscard]] Vector noise(const Kernel& kernel) const;
};

/// Returns the rows that a kernel is fitted to. A short study uses all of them, because each trial
/// matters. A long study uses an evenly spaced subset, because fitting takes most of a suggestion's
/// time.
std::vector<Index> rows_to_fit(Index count);

/// The likelihood of a kernel's hyperparameters, given training data. `params` holds their
/// distances from the prior's mean, in the prior's standard deviations.
class MarginalLikelihood {
public:
    /// The arguments must outlive this object.
    MarginalLikelihood(const EncodedSpace& space, const KernelPrior& prior, const Trends& trends,
                       const TrainingData& sample);

    /// Also computes the gradient, unless `gradient` is null.
    double log_likelihood(const Vector& params, Vector* gradient = nullptr);
    /// Searches from `start` for the most probable hyperparameters, in at most `calls` evaluations.
    Vector map_estimate(Vector start, int calls);
    /// Returns the column of `TrainingData::values` that fits best.
    Index best_warp(const Vector& params);
    [[nodiscard]] Kernel kernel(const Vector& params) const;

private:
    const EncodedSpace* space_;
    const KernelPrior* prior_;
    const TrainingData* data_;
    Matrix trend_covariance_;
    Matrix residuals_;
    /// The probability of each output warp, as of the last call of `log_likelihood`.
    Vector warp_posterior_;
};

} // namespace ztune::gp
