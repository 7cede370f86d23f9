#include "backend/local/supervisor.hpp"
#include "cli/commands.hpp"
#include "util/log.hpp"
#include "util/numbers.hpp"
#include "util/process.hpp"
#include "util/signals.hpp"

#include <CLI/CLI.hpp>

#include <limits>
#include <span>

namespace ztune {
namespace {

/// Takes decimal digits only: CLI11's own conversion would read `010` as eight.
template <typename Number>
void add_number(CLI::App& command, const std::string& flag, std::optional<Number>& out,
                std::int64_t least, std::int64_t most, const std::string& help) {
    const auto take = [&out, flag, least, most](const std::string& text) {
        const auto number = parse_integer(text);
        if (!number || *number < least || *number > most) {
            fail("{} needs a whole number from {} to {}, not '{}'", flag, least, most, text);
        }
        out = static_cast<Number>(*number);
    };
    command.add_option(flag)->description(help)->each(take)->type_name("N");
}

void add_database(CLI::App& command, Options& options, const std::string& study_flags,
                  const std::string& study_help) {
    command.add_option("--db", options.database, "The database (default: study.db)")
        ->type_name("FILE");
    command.add_option(study_flags, options.study, study_help)->type_name("NAME");
}

void add_budget(CLI::App& command, Overrides& overrides) {
    add_number(command, "--trials", overrides.trials, 1, Spec::most_trials,
               "The study's total number of trials");
    add_number(command, "--parallel", overrides.parallel, 1, Spec::most_parallel,
               "Trials under way at once");
}

CLI::App* add_run(CLI::App& app, Options& options) {
    CLI::App* const run = app.add_subcommand("run", "Start a study, or go on with it if it exists");
    run->add_option("spec", options.spec, "The spec: see ztune-spec(5)")
        ->required()
        ->type_name("FILE");
    add_database(*run, options, "--name,--study", "The study's name (default: the spec's)");
    add_budget(*run, options.overrides);
    add_number(*run, "--seed", options.overrides.seed, std::numeric_limits<std::int64_t>::min(),
               std::numeric_limits<std::int64_t>::max(), "The sampler's seed");
    run->add_option("--output")
        ->description("Logs go to DIR/<study>/ (default: outputs)")
        ->each([&options](const std::string& folder) { options.overrides.output = folder; })
        ->type_name("DIR");
    run->footer("Example: ztune run spec.yaml --trials 40 --parallel 4");
    return run;
}

CLI::App* add_resume(CLI::App& app, Options& options) {
    CLI::App* const resume = app.add_subcommand("resume", "Go on with a study, from its database");
    add_database(*resume, options, "--study", "The study (default: the one last run)");
    add_budget(*resume, options.overrides);
    resume->footer("Example: ztune resume --db study.db --trials 60");
    return resume;
}

CLI::App* add_stop(CLI::App& app, Options& options) {
    CLI::App* const stop =
        app.add_subcommand("stop", "Cancel and remove a study's jobs, keeping their logs");
    add_database(*stop, options, "--study", "The study (default: the one last run)");
    stop->footer("Example: ztune stop --db study.db");
    return stop;
}

void add_report(CLI::App& app, Options& options) {
    CLI::App* const report =
        app.add_subcommand("report", "Show a study's best point and its trials");
    add_database(*report, options, "--study", "The study (default: the one last run)");
    report->add_option("--format", options.format, "The format (default: text)")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    report->add_option("-o,--output", options.output_file, "Write to this file, not to stdout")
        ->type_name("FILE");
    report->footer("Example: ztune report --format json -o report.json");
}

int dispatch(std::span<char*> arguments) {
    if (arguments.size() == 3 && arguments[1] == local::supervise_command) {
        local::supervise(arguments[2]);
        return exit_code::done;
    }
    fill_standard_descriptors();
    exit_on_signals();
    Options options;
    CLI::App app("Tunes a training job that already runs.", "ztune");
    app.set_version_flag("--version", "ztune " ZTUNE_VERSION);
    app.require_subcommand(0, 1);
    const CLI::App* const run = add_run(app, options);
    const CLI::App* const resume = add_resume(app, options);
    add_report(app, options);
    const CLI::App* const stop = add_stop(app, options);
    try {
        app.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        fail("{}; see 'ztune --help'", error.what());
    }
    if (app.get_subcommands().empty()) {
        fail("a command is missing: run, resume, report or stop; see 'ztune --help'");
    }
    if (options.database.empty()) {
        fail("--db needs a file's name");
    }
    if (run->parsed()) {
        return run_command(options);
    }
    if (stop->parsed()) {
        return stop_command(options);
    }
    return resume->parsed() ? resume_command(options) : report_command(options);
}

} // namespace
} // namespace ztune

int main(int count, char** arguments) {
    try {
        return ztune::dispatch({arguments, static_cast<std::size_t>(count)});
    } catch (const ztune::Unavailable& error) {
        ztune::log_error(error.what());
        return ztune::exit_code::paused;
    } catch (const std::exception& error) {
        ztune::log_error(error.what());
        return ztune::exit_code::bad_input;
    }
}
