#include "search/samplers/sampler.hpp"

#include <array>

namespace ztune {

const SamplerInfo& sampler_info(const Spec& spec) {
    static constexpr std::array samplers{
        SamplerInfo{.kind = SamplerKind::gp, .make = make_gp_sampler, .adaptive = true},
        SamplerInfo{.kind = SamplerKind::tpe, .make = make_tpe_sampler, .adaptive = true},
        SamplerInfo{.kind = SamplerKind::sobol, .make = make_sobol_sampler},
        SamplerInfo{.kind = SamplerKind::random, .make = make_random_sampler},
        SamplerInfo{.kind = SamplerKind::grid, .make = make_grid_sampler, .enumerates = true},
    };
    // With more parameters, a Gaussian process has too many length scales to learn.
    constexpr std::size_t max_gp_axes = 60;
    SamplerKind kind = spec.sampler;
    if (kind == SamplerKind::automatic) {
        kind = spec.space.size() <= max_gp_axes ? SamplerKind::gp : SamplerKind::tpe;
    }
    return *std::ranges::find(samplers, kind, &SamplerInfo::kind);
}

} // namespace ztune
