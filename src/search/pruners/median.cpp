#include "search/curves.hpp"
#include "search/pruners/curve_pruner.hpp"

namespace ztune {
namespace {

/// Prunes a trial whose loss is worse than the median of its peers at the same step.
class MedianPruner final : public CurvePruner {
public:
    using CurvePruner::CurvePruner;

protected:
    [[nodiscard]] std::int64_t next_check(std::int64_t /*previous*/) const override {
        return settings().start;
    }

    [[nodiscard]] std::int64_t min_peers() const override { return settings().min_trials; }

    [[nodiscard]] std::string verdict(const PeerComparison& peers) const override {
        const double median = median_of(peers.peer_losses);
        return peers.loss <= median ? "" : "is worse than the median, " + format_loss(median);
    }
};

} // namespace

std::unique_ptr<Pruner> make_median_pruner(const Spec& spec) {
    return std::make_unique<MedianPruner>(spec);
}

} // namespace ztune
