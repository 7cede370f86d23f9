#include "study/study.hpp"

#include "search/suggest.hpp"
#include "study/standings.hpp"
#include "study/warm_start.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

constexpr std::size_t suspiciously_alike = 5;

} // namespace

Study::Study(Workshop shop, Listener listener)
    : shop_(std::move(shop)), listener_(std::move(listener)),
      earlier_(earlier_histories(shop_.study->earlier)), patience_(shop_.study->id) {
    for (Trial& stored : shop_.store->trials(shop_.study->id)) {
        Trial& trial = trials_.emplace_back(std::move(stored));
        history_.push_back(observe(*shop_.spec, trial));
        count(trial);
        for (Run& run : trial.runs) {
            shop_.accepted = shop_.accepted || !run.job_id.empty();
            if (shop_.halt == Halt::stop && run.remains == Remains::kept) {
                run.remains = Remains::ended;
            }
        }
        take_up(trial, false);
    }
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
        history_.at(static_cast<std::size_t>(trial.number)).outcome = Observation::Outcome::unknown;
        ++left_out_;
    } else if (!trial.has_result() && trial.number - left_out_ < shop_.study->trials) {
        cancelled_.insert(trial.number);
    }
}

void Study::cancel() {
    if (std::exchange(shop_.halt, std::max(shop_.halt, Halt::cancel)) == Halt::no) {
        for (auto& [name, flight] : flights_) {
            flight.halt();
        }
    }
}

void Study::count(const Trial& trial) {
    complete_ += trial.run().state == State::complete ? 1 : 0;
    failed_ += trial.run().state == State::failed ? 1 : 0;
    best_ = beats(*shop_.spec, trial, best_) ? &trial : best_;
}

bool Study::has_given_up() const {
    return complete_ == 0 && failed_ >= shop_.spec->max_failures;
}

std::string Study::reason_to_stop() const {
    if (cancelled_.empty() && std::ssize(trials_) - left_out_ >= shop_.study->trials) {
        const int ran = complete_ + failed_;
        return fmt::format("all {} trial{} ran", ran, ran == 1 ? "" : "s");
    }
    if (has_given_up()) {
        return fmt::format(
            "{} failed and none succeeded; to go on, raise max_failures or use a new --name",
            failed_);
    }
    if (!used_up_ || !cancelled_.empty()) {
        return "";
    }
    return shop_.spec->constraints.empty()
               ? "the space is used up: every point has been tried"
               : "the space is used up: no untried point that satisfies the constraints was found";
}

std::optional<Confirmation::Repeat> Study::next_repeat() const {
    if (shop_.spec->confirm == 0 || reason_to_stop().empty() ||
        std::ranges::any_of(flights_,
                            [](const auto& entry) { return !entry.second.trial().has_result(); })) {
        return std::nullopt;
    }
    return Confirmation(*shop_.spec, addresses_of(trials_)).next();
}

std::string Study::ending() const {
    return flights_.empty() && !next_repeat() ? reason_to_stop() : "";
}

bool Study::is_over() const {
    return flights_.empty() && (shop_.halt != Halt::no || !ending().empty());
}

bool Study::has_room() const {
    const auto busy =
        std::ranges::count_if(flights_, [](const auto& entry) { return entry.second.occupies(); });
    // Until one job is accepted, a refusal means a wrong spec, and must leave nothing behind.
    return shop_.halt == Halt::no && busy < (shop_.accepted ? shop_.study->parallel : 1);
}

void Study::start_trial(Time now) {
    const Spec& spec = *shop_.spec;
    auto number = static_cast<int>(trials_.size());
    if (!cancelled_.empty()) {
        number = cancelled_.extract(cancelled_.begin()).value();
    } else if (auto point = suggest(spec, shop_.study->seed, history_, earlier_)) {
        const Point defaults = defaults_of(spec.space);
        const bool baseline =
            number == 0 && std::ranges::all_of(point->values, [&](const auto& one) {
                return has(defaults.values, one);
            });
        history_.emplace_back().point = *point;
        trials_.push_back({number, std::move(*point), baseline, {}});
    } else {
        used_up_ = true;
        return;
    }
    start_run(trials_.at(static_cast<std::size_t>(number)), 0, now);
}

void Study::start_run(Trial& trial, int repeat, Time now) {
    trial.runs.push_back(shop_.next_run(trial, repeat, now));
    shop_.store->save_trial(shop_.study->id, trial);
    take_up(trial, true);
    Flight& flight = flights_.at(trial.runs.back().job);
    drive(flight, [&] { flight.advance(now); });
}

void Study::drive(Flight& flight, const std::function<void()>& act) {
    Trial& trial = flight.trial();
    const bool had_ended = flight.run().ended();
    try {
        act();
    } catch (const FirstJobRefused&) {
        shop_.store->erase_trials(shop_.study->id);
        throw;
    }
    if (const Run& run = flight.run();
        !had_ended && run.ended() && run.state != State::cancelled && &run == &trial.runs.back()) {
        if (run.repeat == 0) {
            history_.at(static_cast<std::size_t>(trial.number)) = observe(*shop_.spec, trial);
            count(trial);
        }
        listener_(trial, run, best_);
        for (const std::string& warning : flight.take_warnings()) {
            log_warning(fmt::format("trial {}: {}", trial.number, warning));
        }
        warn_if_all_alike(trial, run);
    }
    if (flight.run().cleaned()) {
        flights_.erase(flight.run().job);
        // A rerun has waited for this, except where `stop` goes back over jobs that were kept.
        take_up(trial, !trial.runs.back().ended() && shop_.halt != Halt::stop);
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
    for (auto entry = flights_.begin(); entry != flights_.end();) {
        Flight& flight = (entry++)->second;
        drive(flight, [&] { flight.advance(now); });
    }
    if (flights_.empty() && !unstoppable_.empty()) {
        throw Unavailable(unstoppable_);
    }
    while (has_room() && reason_to_stop().empty()) {
        start_trial(now);
    }
    while (const auto next = has_room() ? next_repeat() : std::nullopt) {
        Trial& trial = trials_.at(static_cast<std::size_t>(next->trial));
        if (!std::ranges::all_of(trial.runs, &Run::cleaned)) {
            break;
        }
        start_run(trial, next->repeat, now);
    }
}

void Study::handle(const Event& event, Time now) {
    const auto* const fault = std::get_if<Fault>(&event.what);
    shop_.answered = shop_.answered || fault == nullptr || fault->kind != Fault::Kind::unreachable;
    if (const auto found = flights_.find(event.job); found != flights_.end()) {
        try {
            drive(found->second, [&] { found->second.handle(event, now); });
        } catch (const Unavailable& error) {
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
    for (const auto& [name, flight] : flights_) {
        idle = std::min(idle, flight.due().value_or(now + idle) - now);
    }
    return std::max(idle, Duration::zero());
}

} // namespace ztune
