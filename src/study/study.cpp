#include "study/study.hpp"

#include "study/standings.hpp"
#include "study/warm_start.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

constexpr std::size_t suspiciously_alike = 5;

Scout::Mode mode_for(const Workshop& shop) {
    if (!shop.threaded) {
        return Scout::Mode::in_place;
    }
    return shop.width() > 1 ? Scout::Mode::ahead : Scout::Mode::on_demand;
}

/// Whether `--retry` has asked for a result that the trial does not have yet.
bool awaits_retry(const Trial& trial) {
    return !trial.has_result() && trial.runs.front().retried;
}

} // namespace

Study::Study(Equipment equipment, Listener listener)
    : shop_(std::move(equipment)), listener_(std::move(listener)),
      scout_({*shop_.spec, shop_.study->seed, earlier_histories(shop_.study->earlier)},
             mode_for(shop_), static_cast<std::size_t>(shop_.study->trials)),
      scores_(*shop_.spec), spending_(*shop_.spec), throttle_(stable_hash(shop_.study->id)),
      patience_(shop_.study->id) {
    std::multimap<std::optional<Time>, const Trial*> results;
    for (Trial& stored : shop_.store->trials(shop_.study->id)) {
        Trial& trial = trials_.emplace_back(std::move(stored));
        scout_.tell(trials_.size() - 1, observe(*shop_.spec, trial));
        shop_.referee.tell(trial);
        if (trial.has_result()) {
            results.emplace(trial.run().finished, &trial);
        }
        for (Run& run : trial.runs) {
            shop_.units.insert(run.units.begin(), run.units.end());
            shop_.accepted = run.job_id.empty() ? shop_.accepted : &trial;
            if (run.ended()) {
                spending_.add(run);
                shop_.time_keeper.add(run);
            }
            if (shop_.halt == Halt::stop && run.remains == Remains::kept) {
                run.remains = Remains::ended;
            }
        }
        take_up(trial, false);
    }
    for (const auto& [finished, trial] : results) {
        scores_.count(*trial);
    }
    shop_.best = scores_.best();
}

void Study::take_up(Trial& trial, bool fresh) {
    const auto run = std::ranges::find_if_not(trial.runs, &Run::cleaned);
    if (run != trial.runs.end()) {
        flights_.try_emplace(run->job, shop_, trial,
                             static_cast<std::size_t>(run - trial.runs.begin()), fresh);
    } else if (!trial.has_result() && !is_legal(*shop_.spec, trial.point)) {
        log_note(
            fmt::format("trial {} ({}) is no longer in the space, so a new one takes its place",
                        trial.number, trial.point.describe()));
        scout_.tell(static_cast<std::size_t>(trial.number),
                    {trial.point, Observation::Outcome::unknown, 0, {}});
        ++left_out_;
    } else if (awaits_retry(trial)) {
        retries_.insert(trial.number);
    } else if (!trial.has_result() && trial.number - left_out_ < shop_.study->trials) {
        cancelled_.insert(trial.number);
    }
}

std::string Study::reason_to_stop() const {
    // Only the time and the GPU-hours can keep a trial from being retried.
    if (!retries_.empty()) {
        return budget_.reason;
    }
    if (cancelled_.empty() && std::ssize(trials_) - left_out_ >= shop_.study->trials) {
        return fmt::format("all {} trial{} ran", scores_.results(),
                           scores_.results() == 1 ? "" : "s");
    }
    if (const std::string reason = scores_.reason_to_stop();
        !reason.empty() || !budget_.reason.empty()) {
        return reason.empty() ? budget_.reason : reason;
    }
    if (!used_up_ || !cancelled_.empty()) {
        return "";
    }
    return shop_.spec->constraints.empty()
               ? "the space is used up: every point has been tried"
               : "the space is used up: no untried point that satisfies the constraints was found";
}

std::optional<Confirmation::Repeat> Study::next_repeat() const {
    if (!shop_.spec->confirms() || reason_to_stop().empty() ||
        std::ranges::any_of(flights_,
                            [](const auto& entry) { return !entry.second.trial().has_result(); })) {
        return std::nullopt;
    }
    const auto next = confirmation_of(*shop_.spec, addresses_of(trials_)).next;
    const bool has_budget =
        !next || !shop_.spec->confirm_auto || next->jobs_needed <= repeats_in_budget_;
    return has_budget ? next : std::nullopt;
}

std::string Study::ending() const {
    return flights_.empty() && !next_repeat() ? reason_to_stop() : "";
}

bool Study::is_over() const {
    return flights_.empty() && (shop_.halt != Halt::no || !ending().empty());
}

Glance Study::glance(Time now) const {
    Glance glance;
    glance.trials = addresses_of(trials_);
    for (const auto& [name, flight] : flights_) {
        glance.activities.push_back(flight.activity(now));
    }
    std::ranges::sort(glance.activities, {}, [](const Activity& one) { return one.trial->number; });
    glance.best = scores_.best();
    glance.planned = shop_.study->trials;
    if (reason_to_stop().empty()) {
        const auto fresh = glance.planned - (std::ssize(trials_) - left_out_);
        glance.to_start = static_cast<int>(std::ssize(retries_) + std::ssize(cancelled_) +
                                           std::max<std::ptrdiff_t>(fresh, 0));
    }
    glance.lanes = static_cast<int>(std::clamp<std::int64_t>(throttle_.ceiling(), 1, width()));
    glance.halting = shop_.halt != Halt::no;
    return glance;
}

bool Study::has_room() const {
    const auto busy =
        std::ranges::count_if(flights_, [](const auto& entry) { return entry.second.occupies(); });
    // Until one job is accepted, a refusal means a wrong spec, and must leave nothing behind.
    return shop_.halt == Halt::no && busy < (shop_.accepted != nullptr ? shop_.width() : 1);
}

std::int64_t Study::jobs_out() const {
    return std::ranges::count_if(flights_, [](const auto& entry) {
        return entry.second.occupies() && !entry.second.lacks_room();
    });
}

void Study::take_stock(Time now) {
    if (const Budget& budget = shop_.spec->budget; budget.time || budget.gpu_hours) {
        std::vector<const Run*> under_way;
        bool known = true;
        for (const auto& [name, flight] : flights_) {
            if (!flight.run().ended() && spending_.counts(flight.run())) {
                under_way.push_back(&flight.run());
                known = known && flight.is_current();
            }
        }
        const bool has_leader = scores_.best() != nullptr && !scores_.best()->baseline &&
                                trials_[0].baseline && trials_[0].run().value;
        budget_ =
            spending_.judge(under_way, now, 1 + (has_leader ? spending_.jobs_to_reserve() : 0));
        const auto fits = [&](int jobs) {
            return spending_.judge(under_way, now, jobs).reason.empty();
        };
        repeats_in_budget_ = int{fits(1)} + int{fits(2)};
        // A job that an earlier process left may have ended long ago.
        budget_.spent = budget_.spent && known;
    }
    for (auto& [name, flight] : flights_) {
        const Run& run = flight.run();
        const bool to_be_confirmed =
            run.repeat > 0 || (flight.trial().baseline && shop_.spec->confirms());
        const bool needless =
            (budget_.spent && spending_.counts(run)) ||
            (scores_.has_met_target() && !to_be_confirmed && !awaits_retry(flight.trial()));
        if (shop_.halt != Halt::no || needless) {
            flight.cancel(now);
        }
    }
}

bool Study::fill(Time now) {
    if (shop_.halt != Halt::no || jobs_out() >= throttle_.ceiling()) {
        return false;
    }
    Flight* held = nullptr;
    for (auto& [name, flight] : flights_) {
        if (flight.rested() && (held == nullptr || flight.rested() < held->rested())) {
            held = &flight;
        }
    }
    const bool room = has_room();
    const bool new_trial = room && reason_to_stop().empty();
    if (held != nullptr && (held->rested() <= now || !new_trial)) {
        held->release(now);
        return true;
    }
    const auto inputs_changed = [&] {
        changed_input_ = shop_.changed_input ? shop_.changed_input() : "";
        return !changed_input_.empty();
    };
    if (new_trial && inputs_changed()) {
        return false;
    }
    if (new_trial && (start_trial(now) || !used_up_)) {
        return !awaits_point_;
    }
    const auto next = room ? next_repeat() : std::nullopt;
    Trial* const trial = next ? &trials_.at(static_cast<std::size_t>(next->trial)) : nullptr;
    if (!next || !std::ranges::all_of(trial->runs, &Run::cleaned) || inputs_changed()) {
        return false;
    }
    start_run(*trial, next->repeat, now);
    return true;
}

bool Study::start_trial(Time now) {
    if (std::set<int>& waiting = retries_.empty() ? cancelled_ : retries_; !waiting.empty()) {
        const int number = waiting.extract(waiting.begin()).value();
        start_run(trials_.at(static_cast<std::size_t>(number)), 0, now);
        return true;
    }
    auto answer = scout_.take(now);
    awaits_point_ = !answer;
    used_up_ = answer && !answer->point;
    if (!answer || !answer->point) {
        return false;
    }
    const Point defaults = defaults_of(shop_.spec->space);
    const bool baseline =
        trials_.empty() && std::ranges::all_of(answer->point->values, [&](const auto& one) {
            return has(defaults.values, one);
        });
    scout_.tell(trials_.size(), {*answer->point, Observation::Outcome::pending, 0, {}});
    trials_.push_back({static_cast<int>(trials_.size()), std::move(*answer->point), baseline, {}});
    start_run(trials_.back(), 0, now);
    return true;
}

void Study::start_run(Trial& trial, int repeat, Time now) {
    Run& run = trial.add(shop_.next_run(trial, repeat, now));
    shop_.lend_to(run);
    shop_.ledger.commit(trial);
    shop_.referee.tell(trial);
    take_up(trial, true);
    Flight& flight = flights_.at(run.job);
    drive(flight, now, [&] { flight.advance(now); });
}

void Study::drive(Flight& flight, Time now, const std::function<void()>& act) {
    Trial& trial = flight.trial();
    const bool had_ended = flight.run().ended();
    const bool lacked_room = flight.lacks_room();
    try {
        act();
    } catch (const FirstJobRefused&) {
        shop_.ledger.erase_trials();
        throw;
    }
    if (!lacked_room && flight.lacks_room()) {
        throttle_.refuse(jobs_out(), now);
    }
    if (!had_ended && flight.run().ended()) {
        take_result(flight);
    }
    if (flight.run().cleaned()) {
        flights_.erase(flight.run().job);
        // A rerun has waited for this, except where `stop` goes back over jobs that were kept.
        take_up(trial, !std::ranges::all_of(trial.runs, &Run::ended) && shop_.halt != Halt::stop);
    }
}

void Study::take_result(Flight& flight) {
    const Trial& trial = flight.trial();
    const Run& run = flight.run();
    spending_.add(run);
    shop_.time_keeper.add(run);
    shop_.referee.tell(trial);
    if (run.state == State::cancelled || &run != trial.last_of(run.repeat)) {
        return;
    }
    if (run.repeat == 0 && trial.has_result()) {
        scout_.tell(static_cast<std::size_t>(trial.number), observe(*shop_.spec, trial));
        scores_.count(trial);
        shop_.best = scores_.best();
    }
    listener_(trial, run, scores_.best());
    for (const Caveat& caveat : run.caveats) {
        log_warning(fmt::format("trial {}: {}", trial.number, caveat.message));
    }
    warn_if_all_alike(trial, run);
    if (shop_.spec->budget.gpu_hours && run.state == State::complete && run.gpus == 0) {
        log_warning("the jobs ask for no GPUs, so budget.gpu_hours limits nothing");
    }
}

void Study::warn_if_all_alike(const Trial& latest, const Run& run) const {
    const std::optional<double> value = trials_[0].run().value;
    if (value && run.repeat == 0 && std::cmp_less(latest.number, suspiciously_alike) &&
        trials_.size() >= suspiciously_alike &&
        std::all_of(trials_.begin(), trials_.begin() + suspiciously_alike,
                    [&](const Trial& trial) { return trial.run().value == value; })) {
        log_warning(fmt::format("the first five trials all gave exactly the same value, {}; check "
                                "that the parameters reach the program, and that the objective "
                                "reads the right line",
                                *value));
    }
}

void Study::advance(Time now) {
    take_stock(now);
    for (auto entry = flights_.begin(); entry != flights_.end();) {
        Flight& flight = (entry++)->second;
        drive(flight, now, [&] { flight.advance(now); });
    }
    if (flights_.empty() && !unstoppable_.empty()) {
        throw BackendDown(unstoppable_);
    }
    throttle_.advance(now, shop_.width());
    awaits_point_ = false;
    changed_input_.clear();
    for (take_stock(now); fill(now); take_stock(now)) {
    }
    if (flights_.empty() && !changed_input_.empty()) {
        shop_.ledger.flush();
        throw InputChanged(changed_input_);
    }
    if (now >= shop_.ledger.due().value_or(Time::max())) {
        shop_.ledger.flush();
    }
}

void Study::put_away(Time now) {
    for (auto& [name, flight] : flights_) {
        flight.checkpoint(now);
    }
    shop_.ledger.flush();
}

void Study::handle(const Event& event, Time now) {
    const auto* const fault = std::get_if<Fault>(&event.what);
    shop_.answered = shop_.answered || fault == nullptr || fault->kind != Fault::Kind::unreachable;
    if (const auto found = flights_.find(event.job); found != flights_.end()) {
        try {
            drive(found->second, now, [&] { found->second.handle(event, now); });
        } catch (const BackendDown& error) {
            if (shop_.halt == Halt::no || fault == nullptr) {
                throw;
            }
            unstoppable_ = error.what();
            flights_.erase(event.job);
        }
    } else if (event.job.empty() && fault != nullptr) {
        patience_.after(*fault, now, shop_.hurried());
    } else if (event.job.empty()) {
        patience_.reset();
    }
}

Duration Study::idle_time(Time now) const {
    Duration idle = std::chrono::minutes(1);
    const auto heed = [&](std::optional<Time> due) {
        idle = std::min(idle, due.value_or(now + idle) - now);
    };
    for (const auto& [name, flight] : flights_) {
        heed(flight.due());
    }
    heed(shop_.ledger.due());
    heed(throttle_.due());
    heed(awaits_point_ ? scout_.due() : std::nullopt);
    return std::max(idle, Duration::zero());
}

} // namespace ztune
