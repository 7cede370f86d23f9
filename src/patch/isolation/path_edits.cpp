#include "patch/isolation/steps.hpp"
#include "patch/shell/editor.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace ztune::isolation {
namespace {

/// Carries out a plan. One edit can change many values that share a variable, so the job is scanned
/// again after each edit and compared with the plan.
class PathEditor {
public:
    PathEditor(const std::vector<PathEdit>& plan, const RunSettings& run, JobParts& job)
        : plan_(&plan), run_(&run), job_(&job), scan_(job, *run.host) {}

    void apply() {
        for (const bool variables : {true, false}) {
            if (!variables) {
                insert_all_at_once();
            }
            for (std::size_t i = 0; i < plan_->size(); ++i) {
                if (!(*plan_)[i].insertions.empty() && value_at(i).is_indirect() == variables) {
                    with_rollback(i, [&] { variables ? move_variable(i) : insert(i); });
                }
            }
        }
        for (std::size_t i = 0; i < plan_->size(); ++i) {
            if ((*plan_)[i].necessity == Necessity::required && !skipped_.contains(i) &&
                value_at(i).text != (*plan_)[i].after()) {
                fail_at(i, "the job uses the same text for another path that must differ");
            }
        }
    }

private:
    [[nodiscard]] const JobValue& value_at(std::size_t index) const {
        return scan_.values()[index];
    }

    [[noreturn]] void fail_at(std::size_t index, std::string_view cause) const {
        const JobValue& value = value_at(index);
        fail_shared(
            fmt::format("ztune cannot separate {} for each run, because {}", value.label(), cause),
            "Write the path out wherever the job uses it.",
            value.name.empty() ? (*plan_)[index].before : value.name);
    }

    template <typename Step> void with_rollback(std::size_t index, Step step) {
        const JobParts saved = *job_;
        try {
            step();
        } catch (const Error& error) {
            restore(saved);
            fail_at(index, error.what());
        }
    }

    void restore(const JobParts& saved) {
        *job_ = saved;
        scan_ = JobScan(*job_, *run_->host);
    }

    void edit(std::size_t index, Span part, std::string_view text) {
        edit_value(value_at(index), part, text, *job_);
        scan_ = JobScan(*job_, *run_->host);
        if (scan_.values().size() != plan_->size()) {
            fail("the edit would change the job's commands");
        }
    }

    void insert(std::size_t index) {
        std::size_t added = 0;
        for (const auto& [offset, text] : (*plan_)[index].insertions) {
            const std::size_t at = offset + added;
            if (at > value_at(index).text.size()) {
                fail("the edit would change the job's commands");
            }
            if (!value_at(index).text.substr(at).starts_with(text)) {
                edit(index, {at, at}, text);
            }
            added += text.size();
        }
    }

    /// Tries all direct edits with a single scan, since most are independent. Undoes them all if
    /// the result differs from the plan.
    void insert_all_at_once() {
        const JobParts saved = *job_;
        std::map<std::size_t, shell::Editor> editors;
        std::vector<std::size_t> edited;
        try {
            for (std::size_t i = 0; i < plan_->size(); ++i) {
                const JobValue& value = value_at(i);
                if ((*plan_)[i].insertions.empty() || value.is_indirect() || value.is_in_file() ||
                    value.text != (*plan_)[i].before) {
                    continue;
                }
                edited.push_back(i);
                for (const auto& [at, text] : (*plan_)[i].insertions) {
                    editors[value.process].insert_after_part(std::span(value.chars).first(at),
                                                             text);
                }
            }
            for (const auto& [process, editor] : editors) {
                editor.apply(job_->processes[process]);
            }
        } catch (const Error&) {
            restore(saved);
            return;
        }
        scan_ = JobScan(*job_, *run_->host);
        const auto is_right = [&](std::size_t i) {
            return value_at(i).text == (*plan_)[i].after();
        };
        if (scan_.values().size() != plan_->size() || !std::ranges::all_of(edited, is_right)) {
            restore(saved);
        }
    }

    /// Whether a value that must stay unchanged has changed along with a variable.
    [[nodiscard]] bool moved_by_accident(std::size_t index) const {
        const PathEdit& expected = (*plan_)[index];
        return expected.necessity == Necessity::required && expected.insertions.empty() &&
               value_at(index).text != expected.before;
    }

    /// Replaces a use of a moved variable with the literal old path.
    void pin_old_path(std::size_t index) {
        const std::string& before = (*plan_)[index].before;
        const std::string now = value_at(index).text;
        const auto new_tail =
            std::ranges::mismatch(before.rbegin(), before.rend(), now.rbegin(), now.rend()).in2;
        const std::size_t tag_end = now.rfind(run_->tag()) + run_->tag().size();
        const auto end = std::max(static_cast<std::size_t>(new_tail.base() - now.begin()), tag_end);
        const std::string path = before.substr(0, before.size() - (now.size() - end));
        if (has(path, shell::unknown_text) || path.starts_with('~')) {
            fail("{} must keep the old path, which only the running job knows",
                 value_at(index).label());
        }
        edit(index, {0, end}, path);
    }

    void move_variable(std::size_t index) {
        const JobParts saved = *job_;
        const bool is_required = (*plan_)[index].necessity == Necessity::required;
        try {
            insert(index);
            for (std::size_t i = 0; i < plan_->size(); ++i) {
                if (moved_by_accident(i) && !is_required) {
                    fail("another use of the variable must keep the old path");
                }
                if (moved_by_accident(i)) {
                    pin_old_path(i);
                }
            }
        } catch (const Error&) {
            restore(saved);
            if (is_required && !is_passed_to_program(index)) {
                throw;
            }
            skipped_.insert(index);
        }
    }

    /// A program that is given the variable's value as an argument does not need the variable.
    [[nodiscard]] bool is_passed_to_program(std::size_t variable) const {
        for (std::size_t i = 0; i < plan_->size(); ++i) {
            if (value_at(i).kind == ValueKind::argument && value_at(i).command->is_program() &&
                !(*plan_)[i].insertions.empty() &&
                has(value_at(i).variables(), value_at(variable).name)) {
                return true;
            }
        }
        return false;
    }

    const std::vector<PathEdit>* plan_;
    const RunSettings* run_;
    JobParts* job_;
    JobScan scan_;
    std::set<std::size_t> skipped_;
};

/// Returns shell code that creates the new folder, or an empty string if none is needed.
std::string mkdir_code(const std::string& old_folder, const std::string& new_folder,
                       const JobHost& host) {
    std::error_code ignored;
    const auto old_word = as_shell_word(old_folder);
    const auto new_word = as_shell_word(new_folder);
    if (is_url(old_folder) || !old_word || !new_word ||
        (host.runs_locally && is_static_path(old_folder) &&
         !fs::is_directory(old_folder, ignored))) {
        return "";
    }
    return fmt::format("[ ! -d {} ] || mkdir -p {}; ", *old_word, *new_word);
}

void prepend_code(const std::string& code, ProcessSpec& process) {
    const shell::Trace trace = shell::trace_process(process);
    const bool starts_with_script =
        process.is_script || (!trace.invocations.empty() && trace.invocations[0].starts_shell &&
                              trace.invocations[0].layout.prefixes.empty());
    if (starts_with_script && !trace.scripts.empty() && !trace.scripts[0]->children.empty()) {
        shell::Editor editor;
        if (editor.surround(trace.scripts[0]->children[0].range, code, "")) {
            editor.apply(process);
        }
    } else if (!process.is_script && !process.command.empty()) {
        const std::string script =
            shell::quoted(code + R"(exec "$@")", shell::base_quoting(process));
        process.command.insert(process.command.begin(), {"sh", "-c", script, "sh"});
    }
}

} // namespace

void apply_path_plan(const std::vector<PathEdit>& plan, const RunSettings& run, JobParts& job) {
    PathEditor(plan, run, job).apply();
}

void make_missing_folders(const JobScan& scan, const JobWrites& writes, const RunSettings& run,
                          JobParts& job) {
    std::map<std::size_t, Strings> lines;
    for (const PathWrite& write : writes.all) {
        const JobValue& value = scan.values()[write.value_index];
        const OutputPath* const output = writes.find_output(write.resolved);
        // Known trainers create their output folders themselves.
        const bool creates_folder = value.role != SettingRole::none && value.command != nullptr &&
                                    value.command->trainer != nullptr &&
                                    !value.command->trainer->executable.empty();
        if (output == nullptr || output->extension > 0 || creates_folder || run.is_shared(value) ||
            !scan.is_isolated(value.process) || !scan.was_parsed(value.process)) {
            continue;
        }
        const bool is_folder = write.resolved == output->resolved || is_folder_name(value.name);
        const std::string folder =
            is_folder ? write.resolved : write.resolved.substr(0, write.resolved.rfind('/'));
        const std::string line = mkdir_code(folder, output->moved_path(folder), *run.host);
        if (!line.empty() && !has(lines[value.process], line)) {
            lines[value.process].push_back(line);
        }
    }
    for (const auto& [process, code] : lines) {
        prepend_code(join(code, ""), job.processes[process]);
    }
}

} // namespace ztune::isolation
