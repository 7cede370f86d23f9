#pragma once

#include "study/confirmation.hpp"

// The two rules behind `confirmation_of`, and what they share. Each fills in the finalists, the
// next run, the gain and whether it is complete.

namespace ztune {

/// For `confirm: N`.
Confirmation confirm_in_rounds(const Spec& spec, const std::vector<const Trial*>& trials);
/// For `confirm: auto`.
Confirmation confirm_sequentially(const Spec& spec, const std::vector<const Trial*>& trials);

/// Whether trial 0 is a baseline that has a value and may run again.
bool has_baseline_to_repeat(const Spec& spec, const std::vector<const Trial*>& trials);

/// Says what a run shows to be wrong with its point, if anything.
std::string rejection_reason(const Spec& spec, const Trial& trial, const Run& run);

/// Returns the finalist with the values of these runs, and with a flaw that any of its runs shows.
Confirmation::Finalist make_finalist(const Spec& spec, const Trial& trial,
                                     const std::vector<const Run*>& counted);

Repeats finalist_losses(const Spec& spec, const Confirmation::Finalist& finalist);

/// Returns the finalist with the best mean. It is null if every leader has a flaw or no value.
const Confirmation::Finalist* best_finalist(const Spec& spec,
                                            const std::vector<Confirmation::Finalist>& finalists);

} // namespace ztune
