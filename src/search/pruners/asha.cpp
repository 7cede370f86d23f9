#include "search/pruners/curve_pruner.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

/// Asynchronous successive halving. Trials are compared at steps called rungs, each `factor` times
/// the previous one, and only the best 1/`factor` of the trials pass a rung.
class AshaPruner final : public CurvePruner {
public:
    using CurvePruner::CurvePruner;

protected:
    [[nodiscard]] std::int64_t next_check(std::int64_t previous) const override {
        std::int64_t rung = settings().start;
        while (rung <= previous) {
            rung *= settings().factor;
        }
        return rung;
    }

    [[nodiscard]] std::int64_t min_peers() const override { return 1; }
    [[nodiscard]] bool enforces_step_budget() const override { return true; }

    [[nodiscard]] std::string verdict(const PeerComparison& peers) const override {
        const std::int64_t count = std::ssize(peers.peer_losses) + 1;
        return peers.ahead * settings().factor < count
                   ? ""
                   : fmt::format("ranks {} of {}, outside the best 1/{}", peers.ahead + 1, count,
                                 settings().factor);
    }
};

} // namespace

std::unique_ptr<Pruner> make_asha_pruner(const Spec& spec) {
    return std::make_unique<AshaPruner>(spec);
}

} // namespace ztune
