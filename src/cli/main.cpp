#include "cli/commands.hpp"
#include "io/log.hpp"
#include "io/process.hpp"
#include "io/signals.hpp"
#include "report/formats.hpp"
#include "study/hooks/hook.hpp"
#include "util/numbers.hpp"

#include <CLI/CLI.hpp>

#include <array>
#include <limits>
#include <span>

namespace ztune {
namespace {

/// Adds an option for a decimal integer. CLI11's conversion is not used, as it reads `010` as
/// eight.
template <typename Number>
void add_number(CLI::App& command, const std::string& flag, std::optional<Number>& out,
                std::int64_t min, std::int64_t max, const std::string& help) {
    const auto parse = [&out, flag, min, max](const std::string& text) {
        const auto number = parse_integer(text);
        if (!number || *number < min || *number > max) {
            fail("{} needs a whole number from {} to {}, not '{}'", flag, min, max, text);
        }
        out = static_cast<Number>(*number);
    };
    command.add_option(flag)->description(help)->each(parse)->type_name("N");
}

void add_database(CLI::App& command, Options& options, const std::string& study_flags,
                  const std::string& study_help) {
    command.add_option("--db", options.database, "The database (default: study.db)")
        ->type_name("FILE");
    command.add_option(study_flags, options.study, study_help)->type_name("NAME");
}

void add_budget(CLI::App& command, CliOverrides& overrides) {
    add_number(command, "--trials", overrides.trials, 1, Spec::max_trials,
               "The study's total number of trials");
    add_number(command, "--parallel", overrides.parallel, 1, Spec::max_parallel,
               "The number of trials that run at once");
}

void add_retry(CLI::App& command, RetryRequest& retry) {
    command.add_option("--retry")
        ->description("Run trials again: 'failed', or trial numbers such as 0,4")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each([&retry](const std::string& text) { retry.add(text); })
        ->type_name("TRIALS");
}

void add_spec(CLI::App& command, Options& options) {
    command.add_option("spec", options.spec, "The spec file; see ztune-spec(5)")
        ->required()
        ->type_name("FILE");
}

void add_stored_study(CLI::App& command, Options& options) {
    add_database(command, options, "--study", "The study (default: the one that ran last)");
}

void add_format(CLI::App& command, Options& options, const Strings& formats) {
    command.add_option("--format", options.format, "The format (default: " + formats[0] + ")")
        ->transform(CLI::IsMember(formats, CLI::ignore_case));
    command.add_option("-o,--output", options.output_file, "Write to this file instead of stdout")
        ->type_name("FILE");
}

void init_options(CLI::App& init, Options& options) {
    init.add_option("job", options.init.source,
                    "A job on the cluster, vertex/ID, azureml/NAME, sagemaker/NAME, a manifest or "
                    "a script. A command goes after --")
        ->type_name("JOB|FILE");
    init.add_option("--log", options.log,
                    "A log of the job (default: the log of the job on the cluster)")
        ->type_name("FILE");
    for (const PlatformFactory& factory : platform_factories()) {
        for (const InitOption& option : factory.init_options) {
            init.add_option((option.short_flag.empty() ? "" : option.short_flag + ",") +
                            option.flag())
                ->description(option.help)
                ->each([&options, &option](const std::string& text) {
                    options.init.options.member(option.key) = text;
                })
                ->type_name(option.value_name);
        }
    }
}

void check_options(CLI::App& check, Options& options) {
    add_spec(check, options);
    check
        .add_option("--log", options.log,
                    "A log to test the objective on (default: the base job's log)")
        ->type_name("FILE");
    check
        .add_option("--db", options.database,
                    "The database that warm_start reads (default: study.db)")
        ->type_name("FILE");
}

void run_options(CLI::App& run, Options& options) {
    add_spec(run, options);
    add_database(run, options, "--name,--study", "The study's name (default: the spec's)");
    add_budget(run, options.overrides);
    add_retry(run, options.retry);
    add_number(run, "--seed", options.overrides.seed, std::numeric_limits<std::int64_t>::min(),
               std::numeric_limits<std::int64_t>::max(), "The sampler's seed");
    run.add_option("--output")
        ->description("Save the logs in DIR/<study>/ (default: outputs)")
        ->each([&options](const std::string& folder) { options.overrides.output = folder; })
        ->type_name("DIR");
}

void resume_options(CLI::App& resume, Options& options) {
    add_stored_study(resume, options);
    add_budget(resume, options.overrides);
    add_retry(resume, options.retry);
}

void report_options(CLI::App& report, Options& options) {
    add_stored_study(report, options);
    Strings formats;
    for (const ReportFormat& format : report_formats) {
        formats.emplace_back(format.name);
    }
    add_format(report, options, formats);
    report
        .add_option("--expect", options.expectations,
                    "Exit with code 3 unless this expression is true. It can use best.value, "
                    "baseline.value, improvement (a fraction, so 0.05 is 5%), failed and complete")
        ->allow_extra_args(false)
        ->type_name("EXPR");
}

void best_options(CLI::App& best, Options& options) {
    add_stored_study(best, options);
    add_format(best, options, {"job", "command", "params"});
}

void rescore_options(CLI::App& rescore, Options& options) {
    add_spec(rescore, options);
    add_database(rescore, options, "--study,--name",
                 "The study (default: the spec's study, or else the one that ran last)");
}

void stop_options(CLI::App& stop, Options& options) {
    add_stored_study(stop, options);
    stop.add_flag("--orphans", options.orphans,
                  "Cancel only the jobs whose database was deleted, moved or replaced");
    stop.add_option("spec", options.spec,
                    "The spec of those jobs, for --orphans when there is no database")
        ->type_name("FILE");
}

struct Subcommand {
    std::string_view name;
    std::string_view summary;
    std::string_view example;
    void (*add_options)(CLI::App&, Options&);
    int (*run)(const Options&);
};

constexpr std::array subcommands{
    Subcommand{"init", "Write a spec for a job, without running anything",
               "ztune init my-job > spec.yaml\n"
               "         ztune init --log train.log -- python train.py --lr 0.001 > spec.yaml",
               init_options, init_command},
    Subcommand{"check", "Check a spec for mistakes, without submitting any job",
               "ztune check spec.yaml --log train.log", check_options, check_command},
    Subcommand{"run", "Start a study, or continue it if it exists",
               "ztune run spec.yaml --trials 40 --parallel 4", run_options, run_command},
    Subcommand{"resume", "Continue a study from its database",
               "ztune resume --db study.db --trials 60", resume_options, resume_command},
    Subcommand{"report", "Show a study's best point and its trials",
               "ztune report --format html -o report.html\n"
               "         ztune report --format markdown --expect 'improvement > 0.05'",
               report_options, report_command},
    Subcommand{"best", "Print the best trial's job, ready to submit",
               "ztune best | kubectl create -f -", best_options, best_command},
    Subcommand{"rescore", "Read the saved logs again with a corrected objective",
               "ztune rescore spec.yaml", rescore_options, rescore_command},
    Subcommand{"stop", "Cancel and remove a study's jobs, keeping their logs",
               "ztune stop --db study.db", stop_options, stop_command},
};

void add_verbosity(CLI::App& app) {
    app.add_flag_callback(
        "-v,--verbose", [] { set_verbosity(Verbosity::verbose); },
        "Also show each request to the back end");
    app.add_flag_callback(
        "-q,--quiet", [] { set_verbosity(Verbosity::quiet); }, "Hide progress and notes");
}

/// Moves the command after `init --` into `options`, so that its words are not parsed as ztune's
/// options. Returns the other arguments.
std::span<char*> split_off_job_command(std::span<char*> arguments, Options& options) {
    const auto dashes = std::ranges::find(arguments, std::string_view("--"));
    if (dashes == arguments.end() ||
        std::find(arguments.begin(), dashes, std::string_view("init")) == dashes) {
        return arguments;
    }
    options.init.command.assign(dashes + 1, arguments.end());
    return {arguments.begin(), dashes};
}

int dispatch(std::span<char*> arguments) {
    for (const PlatformFactory& factory : platform_factories()) {
        if (factory.run_internal_command != nullptr && factory.run_internal_command(arguments)) {
            return exit_code::success;
        }
    }
    if (arguments.size() > 3 && arguments[1] == supervise_hook_command) {
        supervise_hook({arguments.begin() + 2, arguments.end()});
    }
    fill_standard_descriptors();
    exit_on_signals();
    Options options;
    CLI::App app("Tunes an existing training job by running copies of it.", "ztune");
    app.set_version_flag("--version", "ztune " ZTUNE_VERSION);
    add_verbosity(app);
    Strings names;
    for (const Subcommand& command : subcommands) {
        CLI::App& subcommand =
            *app.add_subcommand(names.emplace_back(command.name), std::string(command.summary));
        command.add_options(subcommand, options);
        add_verbosity(subcommand);
        subcommand.footer(fmt::format("Example: {}", command.example));
    }
    app.require_subcommand(0, 1);
    app.footer("Example: ztune init my-job > spec.yaml && ztune check spec.yaml && ztune run "
               "spec.yaml\nThe manual: man ztune, man ztune-spec, man ztune-backends");
    arguments = split_off_job_command(arguments, options);
    try {
        app.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        fail("{}; {}see 'ztune --help'", error.what(),
             app.got_subcommand("init") ? "a job's command goes after '--'; " : "");
    }
    if (app.get_subcommands().empty()) {
        fail("a command is missing: {}; see 'ztune --help'", join(names, ", "));
    }
    if (options.database.empty()) {
        fail("--db needs a file name");
    }
    return std::ranges::find(subcommands, app.get_subcommands()[0]->get_name(), &Subcommand::name)
        ->run(options);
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
