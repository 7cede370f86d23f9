#include "study/study.hpp"

#include "io/log.hpp"
#include "study/setup/warm_start.hpp"

namespace ztune {
namespace {

constexpr std::size_t identical_value_limit = 5;

AsyncSampler::Mode sampler_mode(const StudyContext& context) {
    if (!context.threaded) {
        return AsyncSampler::Mode::synchronous;
    }
    return context.parallelism() > 1 ? AsyncSampler::Mode::prefetch : AsyncSampler::Mode::on_demand;
}

/// Returns whether `--retry` has asked for a result that the trial does not have yet.
bool awaits_retry(const Trial& trial) {
    return !trial.has_result() && trial.runs.front().retried;
}

} // namespace

Study::Study(StudyDeps deps, Listener listener)
    : context_(std::move(deps)), listener_(std::move(listener)),
      sampler_(std::make_unique<Suggester>(*context_.spec, context_.study->seed,
                                           warm_start_histories(context_.study->warm_start)),
               sampler_mode(context_), static_cast<std::size_t>(context_.study->trials)),
      criteria_(*context_.spec), budget_(*context_.spec), quota_(stable_hash(context_.study->id)),
      retry_policy_(context_.study->id) {
    for (Trial& stored : context_.store->trials(context_.study->id)) {
        Trial& trial = trials_.emplace_back(std::move(stored));
        sampler_.tell(trials_.size() - 1, to_observation(context_.spec->ranking(), trial));
        context_.pruner.update(trial);
        for (Run& run : trial.runs) {
            context_.units.insert(run.units.begin(), run.units.end());
            context_.accepted_trial = run.job_id.empty() ? context_.accepted_trial : &trial;
            if (run.ended()) {
                budget_.add(run);
                context_.walltime.add(run);
            }
            if (context_.halt == HaltMode::stop && run.cleanup_state == CleanupState::kept) {
                run.cleanup_state = CleanupState::ended;
            }
        }
        activate_trial(trial, false);
    }
    criteria_.add_stored_results(trial_pointers(trials_));
    context_.best = criteria_.best();
}

void Study::activate_trial(Trial& trial, bool is_new) {
    const auto run = std::ranges::find_if_not(trial.runs, &Run::is_cleaned_up);
    if (run != trial.runs.end()) {
        controllers_.try_emplace(run->job, context_, trial,
                                 static_cast<std::size_t>(run - trial.runs.begin()), is_new);
    } else if (!trial.has_result() && !is_feasible(*context_.spec, trial.point)) {
        log_note(
            fmt::format("trial {} ({}) is no longer in the space, so a new one takes its place",
                        trial.number, trial.point.describe()));
        sampler_.tell(static_cast<std::size_t>(trial.number),
                      {trial.point, Observation::Outcome::unknown, 0, {}});
        ++dropped_trials_;
    } else if (awaits_retry(trial)) {
        retry_requests_.insert(trial.number);
    } else if (!trial.has_result() && trial.number - dropped_trials_ < context_.study->trials) {
        cancelled_.insert(trial.number);
    }
}

std::string Study::stop_reason() const {
    // Only the budget of time or GPU-hours can prevent a retry.
    if (!retry_requests_.empty()) {
        return budget_decision_.reason;
    }
    if (cancelled_.empty() && std::ssize(trials_) - dropped_trials_ >= context_.study->trials) {
        return fmt::format("all {} trial{} ran", criteria_.result_count(),
                           criteria_.result_count() == 1 ? "" : "s");
    }
    if (const std::string reason = criteria_.stop_reason();
        !reason.empty() || !budget_decision_.reason.empty()) {
        return reason.empty() ? budget_decision_.reason : reason;
    }
    if (!space_exhausted_ || !cancelled_.empty()) {
        return "";
    }
    return context_.spec->constraints.empty()
               ? "the space is used up: every point has been tried"
               : "the space is used up: no untried point that satisfies the constraints was found";
}

std::optional<Confirmation::Repeat> Study::next_repeat() const {
    if (!context_.spec->confirms() || stop_reason().empty() ||
        std::ranges::any_of(controllers_,
                            [](const auto& entry) { return !entry.second.trial().has_result(); })) {
        return std::nullopt;
    }
    const auto next = confirmation_state(*context_.spec, trial_pointers(trials_)).next;
    const bool has_budget =
        !next || !context_.spec->confirm_auto || next->jobs_needed <= repeats_in_budget_;
    return has_budget ? next : std::nullopt;
}

std::string Study::final_stop_reason() const {
    return controllers_.empty() && !next_repeat() ? stop_reason() : "";
}

bool Study::is_done() const {
    return controllers_.empty() &&
           (context_.halt != HaltMode::none || !final_stop_reason().empty());
}

StudySnapshot Study::snapshot(Time now) const {
    StudySnapshot snapshot;
    snapshot.trials = trial_pointers(trials_);
    for (const auto& [name, controller] : controllers_) {
        snapshot.activities.push_back(controller.activity(now));
    }
    std::ranges::sort(snapshot.activities, {},
                      [](const RunActivity& one) { return one.trial->number; });
    snapshot.best = criteria_.best();
    snapshot.planned = context_.study->trials;
    if (stop_reason().empty()) {
        const auto new_trials = snapshot.planned - (std::ssize(trials_) - dropped_trials_);
        snapshot.to_start = static_cast<int>(std::ssize(retry_requests_) + std::ssize(cancelled_) +
                                             std::max<std::ptrdiff_t>(new_trials, 0));
    }
    snapshot.parallelism =
        static_cast<int>(std::clamp<std::int64_t>(quota_.limit(), 1, parallelism()));
    snapshot.halting = context_.halt != HaltMode::none;
    return snapshot;
}

bool Study::has_free_slot() const {
    const auto busy = std::ranges::count_if(
        controllers_, [](const auto& entry) { return entry.second.occupies_slot(); });
    // Until one job is accepted, a rejection means a wrong spec and must leave no other job behind.
    return context_.halt == HaltMode::none &&
           busy < (context_.accepted_trial != nullptr ? context_.parallelism() : 1);
}

std::int64_t Study::submitted_jobs() const {
    return std::ranges::count_if(controllers_, [](const auto& entry) {
        return entry.second.occupies_slot() && !entry.second.is_over_quota();
    });
}

void Study::enforce_limits(Time now) {
    if (const Budget& budget = context_.spec->budget; budget.time || budget.gpu_hours) {
        std::vector<const Run*> active_runs;
        bool all_up_to_date = true;
        for (const auto& [name, controller] : controllers_) {
            if (!controller.run().ended() && budget_.counts(controller.run())) {
                active_runs.push_back(&controller.run());
                all_up_to_date = all_up_to_date && controller.is_up_to_date();
            }
        }
        const bool has_leader = criteria_.best() != nullptr && !criteria_.best()->baseline &&
                                trials_[0].baseline && trials_[0].run().value;
        budget_decision_ =
            budget_.check(active_runs, now, 1 + (has_leader ? budget_.jobs_to_reserve() : 0));
        const auto fits = [&](int jobs) {
            return budget_.check(active_runs, now, jobs).reason.empty();
        };
        repeats_in_budget_ = int{fits(1)} + int{fits(2)};
        // A job from an earlier process may have ended long ago, so wait for its status.
        budget_decision_.exhausted = budget_decision_.exhausted && all_up_to_date;
    }
    for (auto& [name, controller] : controllers_) {
        const Run& run = controller.run();
        const bool to_be_confirmed =
            run.repeat > 0 || (controller.trial().baseline && context_.spec->confirms());
        const bool unneeded =
            (budget_decision_.exhausted && budget_.counts(run)) ||
            (criteria_.has_met_target() && !to_be_confirmed && !awaits_retry(controller.trial()));
        if (context_.halt != HaltMode::none || unneeded) {
            controller.cancel(now);
        }
    }
}

bool Study::start_next_job(Time now) {
    if (context_.halt != HaltMode::none || submitted_jobs() >= quota_.limit()) {
        return false;
    }
    RunController* waiting = nullptr;
    for (auto& [name, controller] : controllers_) {
        if (controller.resubmit_time() &&
            (waiting == nullptr || controller.resubmit_time() < waiting->resubmit_time())) {
            waiting = &controller;
        }
    }
    const bool has_slot = has_free_slot();
    const bool new_trial = has_slot && stop_reason().empty();
    if (waiting != nullptr && (waiting->resubmit_time() <= now || !new_trial)) {
        waiting->resubmit(now);
        return true;
    }
    const auto inputs_changed = [&] {
        changed_input_ = context_.changed_input ? context_.changed_input() : "";
        return !changed_input_.empty();
    };
    if (new_trial && inputs_changed()) {
        return false;
    }
    if (new_trial && (start_trial(now) || !space_exhausted_)) {
        return !awaits_point_;
    }
    const auto next = has_slot ? next_repeat() : std::nullopt;
    if (!next) {
        return false;
    }
    Trial& trial = trials_.at(static_cast<std::size_t>(next->trial));
    if (!std::ranges::all_of(trial.runs, &Run::is_cleaned_up) || inputs_changed()) {
        return false;
    }
    start_run(trial, next->repeat, now);
    return true;
}

bool Study::start_trial(Time now) {
    if (std::set<int>& waiting = retry_requests_.empty() ? cancelled_ : retry_requests_;
        !waiting.empty()) {
        const int number = waiting.extract(waiting.begin()).value();
        start_run(trials_.at(static_cast<std::size_t>(number)), 0, now);
        return true;
    }
    auto suggestion = sampler_.try_ask(now);
    awaits_point_ = !suggestion;
    space_exhausted_ = suggestion && !suggestion->point;
    if (!suggestion || !suggestion->point) {
        return false;
    }
    const Point defaults = default_point(context_.spec->space);
    const bool baseline =
        trials_.empty() && std::ranges::all_of(suggestion->point->values, [&](const auto& one) {
            return has(defaults.values, one);
        });
    sampler_.tell(trials_.size(), {*suggestion->point, Observation::Outcome::pending, 0, {}});
    trials_.push_back(
        {static_cast<int>(trials_.size()), std::move(*suggestion->point), baseline, {}});
    start_run(trials_.back(), 0, now);
    return true;
}

void Study::start_run(Trial& trial, int repeat, Time now) {
    Run& run = trial.add(context_.next_run(trial, repeat, now));
    context_.assign_gpus(run);
    context_.writer.commit(trial);
    context_.pruner.update(trial);
    activate_trial(trial, true);
    RunController& controller = controllers_.at(run.job);
    step_run(controller, now, [&] { controller.advance(now); });
}

void Study::step_run(RunController& controller, Time now, const std::function<void()>& act) {
    Trial& trial = controller.trial();
    const bool had_ended = controller.run().ended();
    const bool was_over_quota = controller.is_over_quota();
    try {
        act();
    } catch (const FirstJobRejected&) {
        context_.writer.erase_trials();
        throw;
    }
    if (!was_over_quota && controller.is_over_quota()) {
        quota_.on_rejection(submitted_jobs(), now);
    }
    if (!had_ended && controller.run().ended()) {
        on_run_ended(controller);
    }
    if (controller.run().is_cleaned_up()) {
        controllers_.erase(controller.run().job);
        // The next run could not be submitted before this cleanup, so it can skip Finding. But
        // `ztune stop` also revisits kept jobs, whose next run may already have been submitted.
        activate_trial(trial, !std::ranges::all_of(trial.runs, &Run::ended) &&
                                  context_.halt != HaltMode::stop);
    }
}

void Study::on_run_ended(RunController& controller) {
    const Trial& trial = controller.trial();
    const Run& run = controller.run();
    budget_.add(run);
    context_.walltime.add(run);
    context_.pruner.update(trial);
    if (run.state == RunState::cancelled || &run != trial.last_attempt(run.repeat)) {
        return;
    }
    if (run.repeat == 0 && trial.has_result()) {
        sampler_.tell(static_cast<std::size_t>(trial.number),
                      to_observation(context_.spec->ranking(), trial));
        criteria_.add_result(trial);
        context_.best = criteria_.best();
    }
    listener_(trial, run, criteria_.best());
    for (const Caveat& caveat : run.caveats) {
        log_warning(fmt::format("trial {}: {}", trial.number, caveat.message));
    }
    warn_if_identical(trial, run);
    if (context_.spec->budget.gpu_hours && run.state == RunState::complete && run.gpus == 0) {
        log_warning("the jobs ask for no GPUs, so budget.gpu_hours limits nothing");
    }
}

void Study::warn_if_identical(const Trial& latest, const Run& run) const {
    const std::optional<double> value = trials_[0].run().value;
    if (value && run.repeat == 0 && std::cmp_less(latest.number, identical_value_limit) &&
        trials_.size() >= identical_value_limit &&
        std::all_of(trials_.begin(), trials_.begin() + identical_value_limit,
                    [&](const Trial& trial) { return trial.run().value == value; })) {
        log_warning(fmt::format("the first five trials all gave exactly the same value, {}; check "
                                "that the parameters reach the program, and that the objective "
                                "reads the right line",
                                *value));
    }
}

void Study::advance(Time now) {
    enforce_limits(now);
    for (auto entry = controllers_.begin(); entry != controllers_.end();) {
        RunController& controller = (entry++)->second;
        step_run(controller, now, [&] { controller.advance(now); });
    }
    if (controllers_.empty() && !cancel_error_.empty()) {
        throw BackendDown(cancel_error_);
    }
    quota_.advance(now, context_.parallelism());
    awaits_point_ = false;
    changed_input_.clear();
    for (enforce_limits(now); start_next_job(now); enforce_limits(now)) {
    }
    if (controllers_.empty() && !changed_input_.empty()) {
        context_.writer.flush();
        throw InputChanged(changed_input_);
    }
    if (now >= context_.writer.due().value_or(Time::max())) {
        context_.writer.flush();
    }
}

void Study::checkpoint(Time now) {
    for (auto& [name, controller] : controllers_) {
        controller.checkpoint(now);
    }
    context_.writer.flush();
}

void Study::handle_event(const Event& event, Time now) {
    const auto* const fault = std::get_if<Fault>(&event.payload);
    context_.backend_reached =
        context_.backend_reached || fault == nullptr || fault->kind != Fault::Kind::unreachable;
    if (const auto found = controllers_.find(event.job); found != controllers_.end()) {
        try {
            step_run(found->second, now, [&] { found->second.handle_event(event, now); });
        } catch (const BackendDown& error) {
            if (context_.halt == HaltMode::none || fault == nullptr) {
                throw;
            }
            cancel_error_ = error.what();
            controllers_.erase(event.job);
        }
    } else if (event.job.empty() && fault != nullptr) {
        retry_policy_.next_delay(*fault, now, context_.should_fail_fast());
    } else if (event.job.empty()) {
        retry_policy_.reset();
    }
}

Duration Study::idle_time(Time now) const {
    Duration idle = std::chrono::minutes(1);
    const auto wake_by = [&](std::optional<Time> due) {
        idle = std::min(idle, due.value_or(now + idle) - now);
    };
    for (const auto& [name, controller] : controllers_) {
        wake_by(controller.due());
    }
    wake_by(context_.writer.due());
    wake_by(quota_.due());
    wake_by(awaits_point_ ? sampler_.due() : std::nullopt);
    return idle;
}

} // namespace ztune
