#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

/// A `stop_early` rule. A rule for learning curves overrides `reason_to_prune`, and must be listed
/// in `StopEarly::uses_curves`. A rule for run times overrides `limits_run_time` and `time_limit`.
/// The base class never prunes.
class Pruner : NonCopyable {
public:
    virtual ~Pruner() = default;

    /// Returns a short reason for the user if the running trial should be pruned, or else an empty
    /// string. Steps up to `judged` have been judged before. Trials that are being stopped must
    /// already be `pruned` in the history, or two trials could each be pruned in favor of the
    /// other.
    [[nodiscard]] virtual std::string reason_to_prune(const History& /*history*/,
                                                      std::size_t /*trial*/,
                                                      std::int64_t /*judged*/) const {
        return "";
    }

    [[nodiscard]] virtual bool limits_run_time() const { return false; }
    /// Returns the run time, in seconds, after which a trial at this point can no longer win.
    /// Returns nothing while that time is unknown.
    [[nodiscard]] virtual std::optional<double> time_limit(const History& /*history*/,
                                                           const Point& /*point*/) const {
        return std::nullopt;
    }
};

/// Returns the pruner for the spec's rule. The spec must outlive the pruner.
std::unique_ptr<Pruner> make_pruner(const Spec& spec);

std::unique_ptr<Pruner> make_median_pruner(const Spec& spec);
std::unique_ptr<Pruner> make_asha_pruner(const Spec& spec);
std::unique_ptr<Pruner> make_slower_pruner(const Spec& spec);

/// Returns the loss that a trial must beat to have a chance of winning.
std::optional<double> loss_to_beat(const Spec& spec, const History& history);

} // namespace ztune
