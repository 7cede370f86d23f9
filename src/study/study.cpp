#include "study/study.hpp"

#include "search/suggest.hpp"
#include "study/standings.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

constexpr std::size_t suspiciously_alike = 5;

} // namespace

Study::Study(Workshop shop, Listener listener)
    : shop_(std::move(shop)), listener_(std::move(listener)) {
    for (Trial& stored : shop_.store->trials(shop_.study->id)) {
        Trial& trial = trials_.emplace_back(std::move(stored));
        history_.push_back(observe(*shop_.spec, trial));
        count(trial);
        shop_.accepted = shop_.accepted || !trial.run().job_id.empty();
        if (!trial.run().cleaned) {
            flights_.try_emplace(trial.run().job, shop_, trial, false);
        }
    }
}

void Study::count(const Trial& trial) {
    complete_ += trial.run().state == State::complete ? 1 : 0;
    failed_ += trial.run().state == State::failed ? 1 : 0;
    best_ = beats(*shop_.spec, trial, best_) ? &trial : best_;
}

std::string Study::reason_to_stop() const {
    if (std::ssize(trials_) >= shop_.study->trials) {
        return fmt::format("all {} trial{} ran", trials_.size(), trials_.size() == 1 ? "" : "s");
    }
    if (complete_ == 0 && failed_ >= shop_.spec->max_failures) {
        return fmt::format(
            "{} failed and none succeeded; to go on, raise max_failures or use a new --name",
            failed_);
    }
    return used_up_ ? "the space is used up: every point has been tried" : "";
}

std::string Study::ending() const {
    return flights_.empty() ? reason_to_stop() : "";
}

bool Study::has_room() const {
    const auto busy =
        std::ranges::count_if(flights_, [](const auto& entry) { return entry.second.occupies(); });
    // Until one job is accepted, a refusal means a wrong spec, and must leave nothing behind.
    return reason_to_stop().empty() && busy < (shop_.accepted ? shop_.study->parallel : 1);
}

void Study::start_trial(Time now) {
    const Spec& spec = *shop_.spec;
    auto point = suggest(spec.space, spec.sampler, shop_.study->seed, history_);
    if (!point) {
        used_up_ = true;
        return;
    }
    const auto number = static_cast<int>(trials_.size());
    const bool baseline = number == 0 && std::ranges::all_of(spec.space, [](const Parameter& one) {
                              return one.default_value.has_value();
                          });
    Run run;
    run.job = job_name(shop_.study->name, shop_.study->id, number);
    run.submitted = now;
    Trial& trial = trials_.emplace_back(Trial{number, std::move(*point), baseline, {run}});
    shop_.store->save_trial(shop_.study->id, trial);
    history_.push_back(observe(spec, trial));
    Flight& flight = flights_.try_emplace(run.job, shop_, trial, true).first->second;
    drive(flight, [&] { flight.advance(now); });
}

void Study::drive(Flight& flight, const std::function<void()>& act) {
    const Trial& trial = flight.trial();
    const bool had_result = trial.run().ended();
    try {
        act();
    } catch (const FirstJobRefused&) {
        shop_.store->erase_trials(shop_.study->id);
        throw;
    }
    if (!had_result && trial.run().ended()) {
        history_.at(static_cast<std::size_t>(trial.number)) = observe(*shop_.spec, trial);
        count(trial);
        listener_(trial, best_);
        for (const std::string& warning : flight.take_warnings()) {
            log_warning(fmt::format("trial {}: {}", trial.number, warning));
        }
        warn_if_all_alike();
    }
    if (trial.run().cleaned) {
        flights_.erase(trial.run().job);
    }
}

void Study::warn_if_all_alike() const {
    const std::optional<double> value = trials_[0].run().value;
    if (value && trials_.size() >= suspiciously_alike &&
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
    while (has_room()) {
        start_trial(now);
    }
}

void Study::handle(const Event& event, Time now) {
    const auto* const fault = std::get_if<Fault>(&event.what);
    shop_.answered = shop_.answered || fault == nullptr || fault->kind == Fault::Kind::over_quota;
    if (const auto found = flights_.find(event.job); found != flights_.end()) {
        drive(found->second, [&] { found->second.handle(event, now); });
    } else if (event.job.empty() && fault != nullptr) {
        patience_.after(*fault, now, !shop_.answered);
    } else if (event.job.empty()) {
        patience_ = {};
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
