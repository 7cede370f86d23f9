#include "study/setup/retry_request.hpp"

#include "io/log.hpp"
#include "util/numbers.hpp"

namespace ztune {
namespace {

void check_named_trials(const RetryRequest& retry, const std::vector<Trial>& trials,
                        const Spec& spec) {
    for (const int number : retry.trials) {
        if (std::cmp_greater_equal(number, trials.size())) {
            fail("--retry: the study has no trial {}; {} started, and the numbers begin at 0",
                 number, trials.size() == 1 ? "1 has" : fmt::format("{} have", trials.size()));
        }
        if (const Point& point = trials[static_cast<std::size_t>(number)].point;
            !is_feasible(spec, point)) {
            fail("--retry: trial {} ({}) is no longer in the space", number, point.describe());
        }
    }
}

/// Marks every attempt at the repeat, so that the earlier attempts no longer count against
/// `retries`.
void mark_retried(Trial& trial, int repeat) {
    for (Run& run : trial.runs) {
        run.retried = run.retried || run.repeat == repeat;
    }
}

/// Returns whether any run was marked.
bool mark_runs_for_retry(Trial& trial, const Spec& spec, const RetryRequest& retry) {
    const bool named = retry.trials.contains(trial.number);
    bool marked = false;
    if (trial.has_result() && (named || (retry.failed && trial.run().state == RunState::failed))) {
        marked = is_feasible(spec, trial.point);
        if (marked) {
            mark_retried(trial, 0);
        } else {
            log_note(fmt::format("trial {} ({}) is no longer in the space, so it is not run again",
                                 trial.number, trial.point.describe()));
        }
    }
    // The problem with a trial's first run may have affected its repeats too.
    const bool first_run_retried = marked;
    for (const Run& run : trial.runs) {
        const bool needs_retry = first_run_retried
                                     ? run.ended()
                                     : (named || retry.failed) && run.state == RunState::failed;
        if (needs_retry && run.repeat > 0 && &run == trial.last_attempt(run.repeat) &&
            !run.retried) {
            mark_retried(trial, run.repeat);
            marked = true;
        }
    }
    return marked;
}

} // namespace

void RetryRequest::add(std::string_view text) {
    const Strings words = split(text, ", ");
    for (const std::string& word : words.empty() ? Strings{""} : words) {
        const auto number = is_digits(word) ? parse_integer(word) : std::nullopt;
        if (word == "failed") {
            failed = true;
        } else if (number && *number <= Spec::max_trials) {
            trials.insert(static_cast<int>(*number));
        } else {
            fail("--retry needs 'failed', or trial numbers such as 0,4, not '{}'", text);
        }
    }
}

void request_retries(Store& store, StudyRecord& study, const Spec& spec,
                     const RetryRequest& retry) {
    if (!retry.is_requested()) {
        return;
    }
    std::vector<Trial> trials = store.trials(study.id);
    check_named_trials(retry, trials, spec);
    std::vector<const Trial*> marked;
    Strings numbers;
    for (Trial& trial : trials) {
        if (mark_runs_for_retry(trial, spec, retry)) {
            marked.push_back(&trial);
            numbers.push_back(std::to_string(trial.number));
        }
    }
    if (marked.empty()) {
        log_note("--retry finds no finished trial to run again");
        return;
    }
    study.stop_reason.clear();
    store.save_study(study, marked);
    log_progress(
        fmt::format("retrying trial{} {}", marked.size() == 1 ? "" : "s", join(numbers, ", ")));
}

} // namespace ztune
