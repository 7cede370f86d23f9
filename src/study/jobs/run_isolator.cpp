#include "study/jobs/run_isolator.hpp"

#include "patch/isolation/implicit_settings.hpp"
#include "util/regex.hpp"

namespace ztune {
namespace {

/// A job's hyperparameters are isolated as if they were a config file with this name.
constexpr const char* settings_file = "the job's settings.json";

/// Returns the run's first port. All ports are below 29400, because PyTorch and the system use the
/// higher ones.
int first_port(const std::string& job_name, int trial, int repeat) {
    constexpr std::uint64_t lowest = 10'000;
    constexpr std::uint64_t ranges = 2'400;
    // A trial's repeats may run at the same time. This stride avoids the ports of the next 100
    // trials.
    constexpr std::uint64_t between_repeats = 101;
    const std::string study = first_capture(R"(-([^-]+)-\d+(?:-[ra\d]+)?$)", job_name);
    const std::uint64_t index = (stable_hash(study) % ranges) + static_cast<std::uint64_t>(trial) +
                                (between_repeats * static_cast<std::uint64_t>(repeat));
    return static_cast<int>(lowest + (index % ranges * isolation::RunSettings::ports_per_run));
}

void store_settings(const Json& settings, const std::string& isolated, Json& job) {
    const Json values = Json::parse(isolated);
    for (const auto& [pointer, setting] : settings.members()) {
        const Json& value = values[setting.at("/0").text()];
        const std::string& old = setting.at("/1").text();
        if (value.is_null()) {
            job.erase_at(pointer);
        } else if (value.text() != old) {
            // The service may need extra quotes around the value, so only the value itself is
            // replaced.
            job.ensure(pointer) = replace_all(job.at(pointer).text(), old, value.text());
        }
    }
}

fs::path start_folder(const Spec& spec) {
    return spec.traits.local_workdir.empty() ? spec.objective.exec.value_or(Hook{}).workdir
                                             : spec.traits.local_workdir;
}

/// Replaces `original` with `moved` at the start of each path in `word`.
std::string redirect_paths(std::string word, const fs::path& folder, const fs::path& original,
                           const fs::path& moved) {
    const auto resolved = [&](const fs::path& path) {
        std::error_code ignored;
        return isolation::is_url(path.string()) ? path
                                                : fs::weakly_canonical(folder / path, ignored);
    };
    const std::vector<Span> parts = isolation::path_candidates(word);
    const std::string given = word;
    // The parts are edited from last to first, so that the offsets of the others stay valid. The
    // first part is the entire word, and is only tried if nothing else has changed.
    for (auto part = parts.rbegin();
         part != parts.rend() && (part + 1 != parts.rend() || word == given); ++part) {
        for (std::size_t end = part->end; end > part->begin; --end) {
            if ((end == part->end || given[end] == '/') &&
                resolved(given.substr(part->begin, end - part->begin)) == resolved(original)) {
                const fs::path path = moved.is_absolute() && !isolation::is_url(moved.string()) &&
                                              given[part->begin] != '/'
                                          ? moved.lexically_proximate(folder)
                                          : moved;
                word.replace(part->begin, end - part->begin, path.string());
                break;
            }
        }
    }
    return word;
}

void check_objective_hook(const Spec& spec, const isolation::IsolationResult& result, int trial) {
    const Hook hook = spec.objective.exec.value_or(Hook{});
    for (const std::string& word : hook.argv) {
        constexpr std::size_t max_script_bytes = std::size_t{1} << 20U;
        std::error_code ignored;
        const fs::path file = hook.workdir / word;
        const bool is_script =
            fs::is_regular_file(file, ignored) && fs::file_size(file, ignored) <= max_script_bytes;
        const std::string text = is_script ? read_file(file, max_script_bytes) : "";
        if (matches(R"(["'.]outputs\b(?!/))", text)) {
            continue;
        }
        for (const auto& [name, original, moved, is_file] : result.outputs) {
            // The script may add the trial's number to the folder by itself.
            const std::size_t numbered = original.rfind('/', original.rfind(std::to_string(trial)));
            const bool has_number = contains(original, std::to_string(trial)) &&
                                    numbered != std::string::npos && numbered > 0;
            if (isolation::has_path_in_text(text, original, is_file) ||
                (has_number &&
                 isolation::has_path_in_text(text, original.substr(0, numbered), false))) {
                isolation::fail_shared(
                    fmt::format("objective.exec: {} has the path {} written into it, so it would "
                                "not read the files of the trial, which are in {}",
                                word, original, moved),
                    "Let it take that path as an argument, or from 'outputs' in the JSON on its "
                    "standard input.",
                    name.empty() ? original : name);
            }
        }
    }
}

} // namespace

isolation::IsolationResult isolate_run(const Spec& spec, const JobFormat& format,
                                       InputCache& inputs, Submission& submission, int trial,
                                       const Run& run, int parallel) {
    const Platform& platform = *spec.platform;
    isolation::JobHost host = platform.job_host(submission.job, run.job, inputs);
    host.environment = platform.inherited_variables(submission.job, inputs);
    isolation::RunSettings request{&host, &spec.shared, run.job, {}};
    if (parallel > 1 && !spec.traits.job_is_manifest) {
        request.first_port = first_port(run.job, trial, run.repeat);
    }
    isolation::JobParts job{format.processes(submission.job), submission.files};
    const Json settings = platform.hyperparameters(submission.job);
    if (!settings.members().empty()) {
        Json values;
        for (const auto& [pointer, setting] : settings.members()) {
            values.member(setting.at("/0").text()) = setting.at("/1");
        }
        job.files[settings_file] = values.dump(true);
    }
    isolation::IsolationResult result = isolation::isolate(request, job);
    platform.isolate_fields(request, submission.job, result);
    if (result.changes.empty()) {
        return result;
    }
    format.set_processes(job.processes, submission.job);
    if (const auto file = job.files.extract(settings_file)) {
        store_settings(settings, file.mapped(), submission.job);
    }
    submission.files = std::move(job.files);
    std::ranges::transform(result.outputs, std::back_inserter(submission.outputs),
                           &isolation::MovedPath::moved);
    check_objective_hook(spec, result, trial);
    return result;
}

Hook hook_with_run_outputs(const Spec& spec, const std::string& job_name, const Strings& outputs) {
    Hook hook = spec.objective.exec.value_or(Hook{});
    const std::string tag = isolation::RunSettings{nullptr, nullptr, job_name, {}}.tag();
    for (const std::string& output : outputs) {
        const std::string original = replace_all(replace_all(output, "/" + tag, ""), "-" + tag, "");
        const auto resolve = [&](const std::string& path) {
            return isolation::is_url(path) ? fs::path(path) : start_folder(spec) / path;
        };
        for (std::size_t i = 1; i < hook.argv.size() && original != tag; ++i) {
            hook.argv[i] =
                redirect_paths(hook.argv[i], hook.workdir, resolve(original), resolve(output));
        }
    }
    return hook;
}

} // namespace ztune
