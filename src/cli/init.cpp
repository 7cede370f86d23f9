#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "init/draft.hpp"
#include "io/log.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"
#include "util/masking.hpp"

#include <array>

namespace ztune {
namespace {

/// A pipe can be read only once, so its log is held in memory.
constexpr std::size_t max_piped_log_bytes = std::size_t{256} << 20U;

init::InitContext current_environment() {
    init::InitContext surroundings{fs::current_path(), fs::current_path(), environment_variables()};
    // Paths in a spec are relative to it, and Linux tells which file stdout is.
    std::error_code error;
    if (const fs::path spec = fs::canonical("/proc/self/fd/1", error);
        !error && in_word_list(lower(spec.extension().string()), ".yaml .yml")) {
        surroundings.spec_folder = spec.parent_path();
    }
    return surroundings;
}

init::LogSource log_in_memory(std::string text) {
    return [text = std::move(text)](const auto& consume) { consume(text); };
}

init::LogSource log_in_file(const fs::path& path) {
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
        return log_in_memory(read_file(path == "-" ? "/dev/stdin" : path, max_piped_log_bytes));
    }
    return [path](const auto& consume) { read_in_chunks(path, consume); };
}

init::InspectedJob inspect_job_source(const Options& options, bool with_logs,
                                      const init::InitContext& surroundings) {
    if (auto subject =
            init::inspect_cloud_job(options.source, options.cloud, with_logs, surroundings)) {
        return std::move(*subject);
    }
    if (auto subject = init::inspect_batch_script(options.source, options.ssh, options.workdir,
                                                  surroundings)) {
        return std::move(*subject);
    }
    return options.source.empty()
               ? init::inspect_command(options.command, surroundings)
               : init::inspect_source(options.source, options.cluster, with_logs, surroundings);
}

init::Draft make_draft(const Options& options) {
    const init::InitContext surroundings = current_environment();
    masker().add_job(options.command);
    std::vector<init::LogSource> logs;
    if (!options.log.empty()) {
        logs.push_back(log_in_file(options.log));
    }
    const init::InspectedJob subject = inspect_job_source(options, logs.empty(), surroundings);
    masker().add_job(subject.base.job);
    for (const SourceJob::Log& log : subject.source.logs) {
        logs.push_back(log_in_memory(log.text));
    }
    return init::draft_spec(subject, logs, surroundings);
}

} // namespace

int init_command(const Options& options) {
    const std::array given{!options.source.empty(), !options.command.empty(),
                           !options.cloud.file.empty()};
    if (std::ranges::count(given, true) != 1) {
        fail("init needs one thing to read: a job's name, a manifest, a script, or '--' and a "
             "command; see 'ztune init --help'");
    }
    try {
        const init::Draft drafted = make_draft(options);
        std::ranges::for_each(drafted.warnings, log_warning);
        print_verbatim(init::format_draft(drafted));
    } catch (const Error& error) {
        // There is no spec yet, so flags stand for its keys.
        std::string message = error.what();
        for (const std::string key : {"container", "context", "kind", "kubeconfig", "namespace"}) {
            message = replace_all(message, "job.kubernetes." + key, "--" + key);
        }
        for (std::size_t i = 0; i < CloudSettings::names().size(); ++i) {
            const std::string section = "job." + CloudSettings::names()[i] + ".";
            Strings keys = CloudSettings::scope_keys(static_cast<CloudSettings::Kind>(i));
            keys.emplace_back("endpoint");
            for (const std::string& key : keys) {
                message = replace_all(message, section + key, "--" + replace_all(key, "_", "-"));
            }
            message =
                replace_all(replace_all(message, section + "name: ", ""), section + "file: ", "");
        }
        throw Error(message);
    }
    return exit_code::success;
}

} // namespace ztune
