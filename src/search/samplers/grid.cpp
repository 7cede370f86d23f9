#include "search/samplers/sampler.hpp"

namespace ztune {
namespace {

/// Visits the points of the grid in order.
class GridSampler final : public Sampler {
public:
    std::optional<Point> sample(const SampleRequest& request) override {
        return request.picker->next_on_grid();
    }
};

} // namespace

std::unique_ptr<Sampler> make_grid_sampler() {
    return std::make_unique<GridSampler>();
}

} // namespace ztune
