#include "cli/drive.hpp"

#include "cli/commands.hpp"
#include "patch/shell/text.hpp"
#include "report/writers.hpp"
#include "search/suggest.hpp"
#include "study/loop.hpp"
#include "util/log.hpp"
#include "util/signals.hpp"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

namespace ztune {
namespace {

std::string command_line(std::string_view command, const Store& store, const StudyRecord& study) {
    return fmt::format("ztune {} --db {} --study {}", command,
                       quoted(display_path(store.path()), shell::Quote::bare),
                       quoted(study.name, shell::Quote::bare));
}

std::string resume_advice(const Store& store, const StudyRecord& study) {
    return "Nothing is lost, and running jobs go on. To go on: " +
           command_line("resume", store, study);
}

std::string stop_advice(const Store& store, const StudyRecord& study) {
    return "Some jobs may still run. To stop them: " + command_line("stop", store, study);
}

std::unique_ptr<Backend> backend_of(const Store& store, const StudyRecord& study,
                                    const Spec& spec) {
    return open_backend(spec, study.base, study.id, store.path().parent_path() / ".ztune-jobs");
}

Study::Listener progress(const Spec& spec, const fs::path& logs) {
    return [&spec, logs](const Trial& trial, const Trial* best) {
        log_progress(progress_line(spec, trial, best, logs));
    };
}

class LogsInUse : public Error {
public:
    using Error::Error;
};

/// Two studies writing the same files would read each other's numbers.
File claim_logs_folder(const fs::path& logs, bool fresh) {
    make_folders(logs);
    File folder(logs, O_RDONLY);
    if (!folder.try_lock_inheritably()) {
        throw LogsInUse(fmt::format(
            "another study is writing its logs to {}; choose another --name or --output",
            display_path(logs)));
    }
    if (fresh && fs::exists(logs / log_file_name(0, {}))) {
        log_warning(fmt::format("{} holds the logs of an earlier study, which this one overwrites",
                                display_path(logs)));
    }
    return folder;
}

void announce(const StudyRecord& study, const Spec& spec, std::size_t begun, const fs::path& logs) {
    log_progress(fmt::format("study {}: {} trial{}{}, {} at a time, seed {}, logs in {}",
                             study.name, study.trials, study.trials == 1 ? "" : "s",
                             begun == 0 ? "" : fmt::format(" ({} begun)", begun), study.parallel,
                             study.seed, display_path(logs)));
    const auto points = count_points(spec.space);
    if (spec.sampler == Sampler::grid && (!points || std::cmp_greater(*points, study.trials))) {
        log_warning(fmt::format("the grid has more points than the study has trials, so only its "
                                "first {} are tried",
                                study.trials));
    }
}

/// Turns signals, and a `ztune stop` elsewhere, into orders.
class Orders {
public:
    Orders(const Spec& spec, const StudyLock& lock) : spec_(&spec), lock_(&lock) {}

    Order next() {
        handed_over_ = lock_->is_wanted();
        if (handed_over_ || interruption() == 0 || spec_->on_interrupt == OnInterrupt::detach) {
            return handed_over_ || interruption() != 0 ? Order::leave : Order::go_on;
        }
        if (!cancelling_since_) {
            log_progress("Interrupted; cancelling the jobs. Press Ctrl-C again to leave them.");
            cancelling_since_ = Clock::now();
        }
        // Wrappers and CI runners repeat a signal, or follow it with another; only a person
        // insists.
        if (Clock::now() - *cancelling_since_ < std::chrono::milliseconds(200)) {
            interrupts_ = interrupt_count();
        }
        return interrupt_count() > interrupts_ ? Order::leave : Order::cancel;
    }

    [[nodiscard]] bool handed_over() const { return handed_over_; }
    [[nodiscard]] bool cancelling() const { return cancelling_since_.has_value(); }

private:
    const Spec* spec_;
    const StudyLock* lock_;
    bool handed_over_ = false;
    std::optional<Clock::time_point> cancelling_since_;
    int interrupts_ = 0;
};

int interrupted(const Orders& orders, bool jobs_ended, const Store& store,
                const StudyRecord& study) {
    if (orders.handed_over()) {
        log_progress("Stopped by 'ztune stop'.");
        return exit_code::interrupted + SIGTERM;
    }
    if (jobs_ended) {
        log_progress("The jobs are cancelled, and their logs saved. To go on: " +
                     command_line("resume", store, study));
    } else {
        log_progress("Interrupted. " + resume_advice(store, study));
        log_progress("To cancel them: " + command_line("stop", store, study));
    }
    return exit_code::interrupted + interruption();
}

} // namespace

void print_result(std::string_view text) {
    const bool written =
        std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
    if (!written && errno != EPIPE) {
        fail_on_file("write to", "stdout");
    }
}

Unavailable paused(const std::exception& error, const Store& store, const StudyRecord& study) {
    return Unavailable{fmt::format("{}\n  {}", error.what(), resume_advice(store, study))};
}

int drive_study(Store& store, const StudyLock& lock, StudyRecord& study, const Spec& spec,
                const JobMaker& maker) {
    check_can_run(spec, study.base);
    const fs::path logs = logs_folder(study, store.path());
    const auto backend = backend_of(store, study, spec);
    Study engine({&spec, &study, &maker, &store, backend.get(), logs}, progress(spec, logs));
    Orders orders(spec, lock);
    bool stored = engine.size() > 0;
    bool over = false;
    try {
        const File claim = claim_logs_folder(logs, engine.size() == 0);
        catch_signals();
        study.ending.clear();
        store.save_study(study);
        stored = true;
        announce(study, spec, engine.size(), logs);
        over = run_loop(engine, *backend, current_time, [&] { return orders.next(); });
        study.ending = over ? engine.ending() : "";
        if (!study.ending.empty()) {
            store.save_study(study);
        }
    } catch (const LogsInUse&) {
        throw;
    } catch (const std::exception& error) {
        // Once jobs are out, whatever stops the study only pauses it.
        const bool passing = dynamic_cast<const Unavailable*>(&error) != nullptr;
        if (!stored || !(passing || engine.has_begun())) {
            throw;
        }
        if (orders.cancelling()) {
            throw Unavailable(fmt::format("{}\n  {}", error.what(), stop_advice(store, study)));
        }
        throw paused(error, store, study);
    }
    if (study.ending.empty()) {
        return interrupted(orders, over, store, study);
    }
    log_progress("finished: " + study.ending);
    const Summary summary = summarize(study, store.trials(study.id), logs, false);
    print_result(write_text(summary));
    return summary.count(State::complete) > 0 ? exit_code::done : exit_code::no_success;
}

int stop_study(Store& store, StudyRecord& study, const Spec& spec) {
    std::size_t jobs = 0;
    for (const Trial& trial : store.trials(study.id)) {
        jobs += static_cast<std::size_t>(std::ranges::count_if(
            trial.runs, [](const Run& run) { return run.remains != Remains::removed; }));
    }
    if (jobs == 0) {
        log_progress(fmt::format("The study {} has no jobs.", study.name));
        return exit_code::done;
    }
    const fs::path logs = logs_folder(study, store.path());
    const auto backend = backend_of(store, study, spec);
    const File claim = claim_logs_folder(logs, false);
    catch_signals();
    Study engine({&spec, &study, nullptr, &store, backend.get(), logs, Halt::stop},
                 progress(spec, logs));
    try {
        if (!run_loop(engine, *backend, current_time,
                      [] { return interruption() == 0 ? Order::go_on : Order::leave; })) {
            log_progress("Interrupted. " + stop_advice(store, study));
            return exit_code::interrupted + interruption();
        }
        if (study.ending.empty() && !engine.ending().empty()) {
            study.ending = engine.ending();
            store.save_study(study);
        }
    } catch (const std::exception& error) {
        throw Unavailable(fmt::format("{}\n  {}", error.what(), stop_advice(store, study)));
    }
    log_progress(fmt::format("Removed {} job{} of the study {}; the logs are in {}.", jobs,
                             jobs == 1 ? "" : "s", study.name, display_path(logs)));
    if (study.ending.empty()) {
        log_progress("To go on: " + command_line("resume", store, study));
    }
    return exit_code::done;
}

} // namespace ztune
