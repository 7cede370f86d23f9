#include "cli/output.hpp"
#include "init/draft.hpp"
#include "io/log.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

/// A pipe can be read only once, so its log is held in memory.
constexpr std::size_t max_piped_log_bytes = std::size_t{256} << 20U;

/// Adds the current folder, the environment and the spec's folder to the request.
InitRequest complete_request(InitRequest request) {
    request.folder = fs::current_path();
    request.spec_folder = request.folder;
    request.environment = environment_variables();
    // Paths in a spec are relative to the spec. On Linux, /proc shows which file stdout goes to.
    std::error_code error;
    if (const fs::path spec = fs::canonical("/proc/self/fd/1", error);
        !error && in_word_list(lower(spec.extension().string()), ".yaml .yml")) {
        request.spec_folder = spec.parent_path();
    }
    return request;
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

init::Draft make_draft(const Options& options) {
    InitRequest request = complete_request(options.init);
    request.wants_logs = options.log.empty();
    masker().add_job(request.command);
    std::vector<init::LogSource> logs;
    if (!options.log.empty()) {
        logs.push_back(log_in_file(options.log));
    }
    const InspectedJob job = inspect_job(request);
    masker().add_job(job.base.job);
    for (const SourceJob::Log& log : job.source.logs) {
        logs.push_back(log_in_memory(log.text));
    }
    return init::draft_spec(job, logs, request);
}

int count_named_jobs(const InitRequest& request) {
    int count = (request.source.empty() ? 0 : 1) + (request.command.empty() ? 0 : 1);
    for (const PlatformFactory& factory : platform_factories()) {
        for (const InitOption& option : factory.init_options) {
            count += option.names_job && !request.options[option.key].text().empty() ? 1 : 0;
        }
    }
    return count;
}

/// Replaces the spec keys in a message with the equivalent flags, because there is no spec yet.
std::string with_flags_for_keys(std::string message) {
    for (const PlatformFactory& factory : platform_factories()) {
        for (const JobSection& section : factory.sections) {
            const std::string prefix = "job." + section.name + ".";
            for (const InitOption& option : factory.init_options) {
                message = replace_all(message, prefix + option.key, option.flag());
            }
            message =
                replace_all(replace_all(message, prefix + "name: ", ""), prefix + "file: ", "");
        }
    }
    return message;
}

} // namespace

int init_command(const Options& options) {
    if (count_named_jobs(options.init) != 1) {
        fail("init needs exactly one job to read: a job's name, a manifest, a script, or '--' and "
             "a command; see 'ztune init --help'");
    }
    try {
        const init::Draft draft = make_draft(options);
        std::ranges::for_each(draft.warnings, log_warning);
        print_verbatim(init::format_draft(draft));
    } catch (const Error& error) {
        throw Error(with_flags_for_keys(error.what()));
    }
    return exit_code::success;
}

} // namespace ztune
