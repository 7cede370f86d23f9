#pragma once

#include "study/confirmation.hpp"

// The two rules behind `confirmation_of`, and what they share. Each fills in the finalists, the
// next run, the gain and whether it is complete.

namespace ztune {

/// For `confirm: N`.
Confirmation confirm_in_rounds(const Spec& spec, const std::vector<const Trial*>& trials);
/// For `confirm: auto`.
Confirmation confirm_sequentially(const Spec& spec, const std::vector<const Trial*>& trials);

/// Returns whether trial 0 is a baseline that has a value and satisfies the constraints.
bool has_baseline_to_repeat(const Spec& spec, const std::vector<const Trial*>& trials);

/// Returns why this run rules out its trial as the winner, or an empty string.
std::string rejection_reason(const Spec& spec, const Trial& trial, const Run& run);

/// Returns a finalist with the values of the `counted` runs. Any of the trial's runs can reject it.
Confirmation::Finalist make_finalist(const Spec& spec, const Trial& trial,
                                     const std::vector<const Run*>& counted);

Repeats finalist_losses(const Spec& spec, const Confirmation::Finalist& finalist);

/// Returns the finalist with the best mean, or null if every leader is rejected or has no value.
const Confirmation::Finalist* best_finalist(const Spec& spec,
                                            const std::vector<Confirmation::Finalist>& finalists);

} // namespace ztune
