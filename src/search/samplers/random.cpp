#include "search/samplers/sampler.hpp"

namespace ztune {
namespace {

/// Draws points uniformly at random.
class RandomSampler final : public Sampler {
public:
    std::optional<Point> sample(const SampleRequest& request) override {
        return request.picker->pick_random(*request.random);
    }
};

} // namespace

std::unique_ptr<Sampler> make_random_sampler() {
    return std::make_unique<RandomSampler>();
}

} // namespace ztune
