#pragma once

#include "search/candidate_picker.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

/// Everything that a sampler may use to choose one trial's point.
struct SampleRequest {
    /// Some parameters may be fixed, to complete the defaults or an entry of `enqueue`.
    const EncodedSpace* space;
    CandidatePicker* picker;
    /// Seeded by the study's seed and the trial's number.
    Random* random;
    std::int64_t seed;
    std::uint32_t trial_number;
    /// The trials so far. This is empty unless the sampler is adaptive.
    EncodedTrials trials;
    /// The trials of each `warm_start` study, best first.
    const std::vector<EncodedTrials>* warm_start;
};

/// A strategy for choosing points. `Suggester` does the work that all strategies share.
class Sampler : NonCopyable {
public:
    virtual ~Sampler() = default;

    /// Returns a point that the request's picker accepted, or nothing to let `Suggester` fall back
    /// on a simpler strategy. The result must depend only on the request.
    virtual std::optional<Point> sample(const SampleRequest& request) = 0;
};

/// One row of the table of samplers.
struct SamplerInfo {
    SamplerKind kind;
    std::unique_ptr<Sampler> (*make)();
    /// The sampler learns from the results of earlier trials.
    bool adaptive = false;
    /// The sampler visits the points in a fixed order, so a short study misses the last ones.
    bool enumerates = false;
};

/// Returns the row for the spec's sampler. For `auto`, the number of parameters decides.
const SamplerInfo& sampler_info(const Spec& spec);

std::unique_ptr<Sampler> make_gp_sampler();
std::unique_ptr<Sampler> make_tpe_sampler();
std::unique_ptr<Sampler> make_sobol_sampler();
std::unique_ptr<Sampler> make_random_sampler();
std::unique_ptr<Sampler> make_grid_sampler();

} // namespace ztune
