#include "cli/drive.hpp"

#include "cli/commands.hpp"
#include "patch/shell/text.hpp"
#include "report/writers.hpp"
#include "search/suggest.hpp"
#include "study/study.hpp"
#include "util/log.hpp"
#include "util/signals.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

namespace ztune {
namespace {

std::string resume_advice(const Store& store, const StudyRecord& study) {
    return fmt::format("Nothing is lost, and running jobs go on. To go on: ztune resume --db {} "
                       "--study {}",
                       quoted(display_path(store.path()), shell::Quote::bare),
                       quoted(study.name, shell::Quote::bare));
}

/// Two studies writing the same files would read each other's numbers.
File claim_logs_folder(const fs::path& logs, bool fresh) {
    make_folders(logs);
    File folder(logs, O_RDONLY);
    if (!folder.try_lock_inheritably()) {
        fail("another study is writing its logs to {}; choose another --name or --output",
             display_path(logs));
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

void run_until_over(Study& study, Backend& backend) {
    while (interruption() == 0) {
        study.advance(current_time());
        if (!study.ending().empty()) {
            return;
        }
        for (const Event& event : backend.wait(study.idle_time(current_time()))) {
            study.handle(event, current_time());
        }
    }
}

} // namespace

void print_result(std::string_view text) {
    const bool written =
        std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
    if (!written && errno != EPIPE) {
        fail_on_file("write to", "stdout");
    }
}

int drive_study(Store& store, StudyRecord& study, const Spec& spec, const JobMaker& maker) {
    const fs::path logs = logs_folder(study, store.path());
    const std::size_t begun = store.trials(study.id).size();
    const auto backend =
        open_backend(spec, study.base, study.id, store.path().parent_path() / ".ztune-jobs");
    const File claim = claim_logs_folder(logs, begun == 0);
    catch_signals();
    study.ending.clear();
    store.save_study(study);
    announce(study, spec, begun, logs);

    Study engine({&spec, &study, &maker, &store, backend.get(), logs},
                 [&](const Trial& trial, const Trial* best) {
                     log_progress(progress_line(spec, trial, best, logs));
                 });
    try {
        run_until_over(engine, *backend);
    } catch (const std::exception& error) {
        // Once jobs are out, whatever stops the study only pauses it.
        if (!engine.has_begun() && dynamic_cast<const Unavailable*>(&error) == nullptr) {
            throw;
        }
        throw Unavailable(fmt::format("{}\n  {}", error.what(), resume_advice(store, study)));
    }
    if (engine.ending().empty()) {
        log_progress("Interrupted. " + resume_advice(store, study));
        return exit_code::interrupted + interruption();
    }
    study.ending = engine.ending();
    store.save_study(study);
    log_progress("finished: " + study.ending);
    const Summary summary = summarize(study, store.trials(study.id), logs, false);
    print_result(write_text(summary));
    return summary.count(State::complete) > 0 ? exit_code::done : exit_code::no_success;
}

} // namespace ztune
