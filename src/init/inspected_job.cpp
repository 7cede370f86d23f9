#include "init/inspected_job.hpp"

#include "init/yaml_quoting.hpp"
#include "patch/shell/trace.hpp"
#include "platform/kubernetes/kinds.hpp"
#include "util/files.hpp"
#include "util/regex_cache.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune::init {
namespace {

/// Linux takes 128 KiB in one argument, and edits need room.
constexpr std::size_t max_script_size = std::size_t{120} << 10U;

constexpr std::string_view manifest_extensions = ".yaml .yml .json";
constexpr std::string_view script_extensions = ".sh .bash .sbatch .slurm .pbs .qsub .job";

/// What dash, which is `sh` on Debian, lacks.
constexpr const char* bash_syntax =
    R"((?:^|[\s;&|(])(?:source|declare|pushd|shopt|time|\[\[)\s|pipefail|[<>=]\(|&>|\|&|<<<|\$')";

/// `shell` is empty for a text that `sh -c` runs. Else it stands before `script`, and any `zero`
/// after.
InspectedJob make_local_job(const Strings& shell, const std::string& script,
                            const std::string& zero, const Json& env,
                            const InitContext& surroundings) {
    if (script.size() > max_script_size) {
        fail("it is longer than the limit of {} KiB", max_script_size >> 10U);
    }
    InspectedJob subject;
    LocalSettings local;
    local.workdir = surroundings.folder;
    subject.job_section = "job:\n  local:\n    command:";
    if (shell.empty()) {
        local.command = escape_templates(script);
        subject.job_section += " " + yaml_block(local.command.text(), 6) + "\n";
    } else {
        Strings words = shell;
        words.push_back(script);
        words.insert(words.end(), zero.empty() ? 0 : 1, zero);
        subject.job_section += "\n";
        for (const std::string& word : words) {
            local.command.push(escape_templates(word));
            subject.job_section += "    - " + yaml_block(escape_templates(word), 6) + "\n";
        }
    }
    subject.job_section += env.members().empty() ? "" : "    env:\n";
    for (const auto& [name, value] : env.members()) {
        const std::string text = escape_templates(value.text());
        local.env.member(name) = text;
        subject.job_section += fmt::format("      {}: {}\n", yaml_string(name), yaml_scalar(text));
    }
    if (const std::string workdir = path_relative_to_spec(".", surroundings); workdir != ".") {
        subject.job_section += "    workdir: " + yaml_string(workdir) + "\n";
    }
    subject.spec.job = local;
    subject.base = load_base_job(subject.spec);
    return subject;
}

/// On one line if that is short, else with a few options on each.
std::string wrap_command(const Strings& words) {
    constexpr std::size_t width = 85;
    const bool fits = join(words, " ").size() <= width;
    std::string text;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t column = text.size() - (text.rfind('\n') + 1);
        const std::size_t length =
            words[i].size() + (i + 1 < words.size() ? words[i + 1].size() : 0);
        const bool breaks = !fits && column + length > width &&
                            (shell::is_option(words[i]) || contains(words[i], "="));
        if (i > 0) {
            text += breaks ? " \\\n  " : " ";
        }
        text += words[i];
    }
    return text;
}

/// The shell of a script's first line with its options, or bash.
Strings shebang_shell(const std::string& script, const std::string& file) {
    if (!script.starts_with("#!")) {
        return {"bash"};
    }
    Strings words = split(script.substr(2, script.find('\n') - 2), " \t");
    if (words.size() > 1 && base_name(words[0]) == "env") {
        words.erase(words.begin(), words.begin() + (words[1] == "-S" ? 2 : 1));
    }
    if (words.empty() || !in_word_list(base_name(words[0]), "sh bash dash ash ksh zsh")) {
        fail("it is no script for sh, bash, ksh or zsh; give the command that runs it: ztune init "
             "-- {} {}",
             excerpt(join(words, " "), 40), file);
    }
    std::erase_if(words, [](const std::string& word) { return word == "-" || word == "--"; });
    return words;
}

InspectedJob inspect_script(const std::string& file, const std::string& text,
                            const InitContext& surroundings) {
    std::string script(trim(text));
    if (script.empty()) {
        fail("it is empty");
    }
    Strings shell = shebang_shell(script, file);
    shell.emplace_back("-c");
    // The text of `-c` has no source file, but it has a `$0`.
    for (const std::string_view own : {"${BASH_SOURCE[0]", "${BASH_SOURCE"}) {
        for (const std::string_view end : {"}", "%", "#", ":"}) {
            script = replace_all(script, std::string(own).append(end), "${0" + std::string(end));
        }
    }
    script = replace_all(script, "$BASH_SOURCE", "$0");
    Json env = Json::object();
    for (const std::string_view name : {"SLURM_SUBMIT_DIR", "PBS_O_WORKDIR"}) {
        if (contains(script, name)) {
            env.member(name) = surroundings.folder.string();
        }
    }
    SecretExtractor secrets(surroundings.environment);
    InspectedJob subject =
        make_local_job(shell, secrets.replace_secrets(script), file, env, surroundings);
    subject.name = fs::path(file).stem();
    subject.warnings = secrets.warnings();
    subject.notes.push_back(fmt::format("The command is a copy of {}, so that its options can be "
                                        "edited; later changes to the file do not reach it.",
                                        file));
    return subject;
}

InspectedJob inspect_kubernetes_job(KubernetesSettings settings, bool with_logs,
                                    const InitContext& surroundings) {
    InspectedJob subject;
    subject.source = read_source_job(settings, with_logs);
    const Json& job = subject.source.job;
    const bool live = settings.file.empty();
    if (live) {
        settings.kind = job["kind"].text();
        settings.name_space = job["metadata"]["namespace"].text();
    }
    subject.spec.job = settings;
    // Only the cluster has the command of a TrainJob's runtime.
    subject.base = live ? load_base_job(subject.spec) : BaseJob{job, Json::object(), true};
    subject.name = job["metadata"][job["metadata"].has("name") ? "name" : "generateName"].text();
    const auto written = [&](const fs::path& path) {
        return path.empty() ? "" : path_relative_to_spec(path, surroundings);
    };
    const Json keys = Json::object({{"name", settings.name},
                                    {"file", written(settings.file)},
                                    {"kind", settings.kind},
                                    {"namespace", settings.name_space},
                                    {"container", settings.container},
                                    {"context", settings.context},
                                    {"kubeconfig", written(settings.kubeconfig)}});
    subject.job_section = "job:\n  kubernetes:\n";
    for (const auto& [key, value] : keys.members()) {
        if (!value.text().empty()) {
            subject.job_section += fmt::format("    {}: {}\n", key, yaml_string(value.text()));
        }
    }
    return subject;
}

bool runs_training_program(const std::string& text) {
    ProcessSpec slot;
    slot.is_script = true;
    slot.command = {text};
    try {
        return std::ranges::any_of(shell::trace_process(slot).invocations, [](const auto& command) {
            return command.layout.kind == shell::ProgramKind::trainer;
        });
    } catch (const Error&) {
        return false;
    }
}

InspectedJob inspect_file(const std::string& file, KubernetesSettings cluster,
                          const InitContext& surroundings) {
    const std::string extension = lower(fs::path(file).extension().string());
    const std::string text = read_yaml_text(file);
    const bool script = text.starts_with("#!") || in_word_list(extension, script_extensions);
    if (!script && (in_word_list(extension, manifest_extensions) || contains(text, "apiVersion"))) {
        cluster.file = file;
        return inspect_kubernetes_job(cluster, false, surroundings);
    }
    if (extension == ".py") {
        fail("{0} is a program; give the command that runs it: ztune init -- python3 {0}", file);
    }
    if (!script && !runs_training_program(text)) {
        fail("{0} is neither a manifest nor a shell script; a command goes after '--', and a log "
             "after '--log'",
             file);
    }
    try {
        return inspect_script(file, text, surroundings);
    } catch (const Error& error) {
        fail("{}: {}", file, error.what());
    }
}

} // namespace

std::string path_relative_to_spec(const fs::path& path, const InitContext& surroundings) {
    const bool near =
        relative_if_below(surroundings.spec_folder, surroundings.folder).is_relative();
    std::string text = path.string();
    if (path.is_relative() && surroundings.spec_folder != surroundings.folder) {
        const fs::path whole = fs::weakly_canonical(surroundings.folder / path);
        text = near ? whole.lexically_relative(surroundings.spec_folder) : whole;
    }
    return text.starts_with('~') ? "./" + text : text;
}

InspectedJob inspect_command(const Strings& words, const InitContext& surroundings) {
    for (const std::string& word : words) {
        if (valid_utf8(word) != word) {
            fail("the command is not UTF-8 text, which is all that a spec can hold");
        }
    }
    SecretExtractor secrets(surroundings.environment);
    Json env = Json::object();
    Strings prefix;
    std::string script;
    const bool is_text = words.size() == 1 && contains_any(words[0], " \t\n;|&") &&
                         !fs::exists(surroundings.folder / words[0].substr(0, 200));
    if (is_text) {
        script = trim(words[0]);
    } else {
        auto word = words.begin();
        for (; word != words.end() && shell::assigned_name(*word); ++word) {
            const std::string name = word->substr(0, word->find('='));
            const std::string value = word->substr(name.size() + 1);
            if (is_secret(name, value)) {
                prefix.push_back(name + "=\"" + secrets.expansion_for(name, value) + '"');
            } else {
                env.member(name) = value;
            }
        }
        if (word != words.end() && !word->empty()) {
            std::ranges::move(secrets.quote_words({word, words.end()}), std::back_inserter(prefix));
            script = wrap_command(prefix);
        }
    }
    if (script.empty()) {
        fail("no program follows '--'; write, say: ztune init -- python3 train.py --lr 0.001");
    }
    try {
        const bool bash = is_text ? matches(bash_syntax, script) : script.starts_with("time ");
        InspectedJob subject =
            make_local_job(bash ? Strings{"bash", "-c"} : Strings{},
                           secrets.replace_secrets(script), "", env, surroundings);
        subject.warnings = secrets.warnings();
        return subject;
    } catch (const Error& error) {
        fail("the command: {}", error.what());
    }
}

InspectedJob inspect_source(const std::string& source, KubernetesSettings cluster, bool with_logs,
                            const InitContext& surroundings) {
    std::error_code ignored;
    const fs::file_status status = fs::status(source, ignored);
    if (fs::is_regular_file(status)) {
        return inspect_file(source, cluster, surroundings);
    }
    if (source == "-" || (fs::exists(status) && !fs::is_directory(status))) {
        fail("{} is not a file that can be read again; save it as one", source);
    }
    cluster.name = source;
    // As kubectl names it: `pytorchjob/my-job` or `job.batch/my-job`.
    const std::string kind = source.substr(0, source.find_first_of("./"));
    if (std::ranges::count(source, '/') == 1 && kube::find_kind(kind) != nullptr) {
        cluster.kind = kind;
        cluster.name = base_name(source);
    }
    const std::string extension = lower(fs::path(source).extension().string());
    if (contains(cluster.name, "/") || in_word_list(extension, manifest_extensions) ||
        in_word_list(extension, script_extensions) || extension == ".py") {
        fail("{} {}", source, fs::exists(status) ? "is a folder" : "does not exist");
    }
    if (cluster.name.empty() || contains_any(source, " \t\n")) {
        fail("'{}' is no file, and cannot be a job's name; a command goes after '--'",
             excerpt(source.substr(0, source.find_first_of(" \t\n"))) + "...");
    }
    return inspect_kubernetes_job(cluster, with_logs, surroundings);
}

} // namespace ztune::init
