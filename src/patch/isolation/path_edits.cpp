#include "patch/isolation/path_edits.hpp"

#include "patch/shell/editor.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace ztune::isolation {
namespace {

using Demand = Expectation::Demand;

/// One edit can change many mentions, since they may share a variable. So the job is scanned again
/// after each edit, and the result is compared with the plan.
class PathEditor {
public:
    PathEditor(const std::vector<Expectation>& plan, const Request& request, Job& job)
        : plan_(&plan), request_(&request), job_(&job), scan_(job, *request.site) {}

    void run() {
        for (const bool variables : {true, false}) {
            if (!variables) {
                insert_all_at_once();
            }
            for (std::size_t i = 0; i < plan_->size(); ++i) {
                if (!(*plan_)[i].insertions.empty() && mention(i).is_passed_on() == variables) {
                    guarded(i, [&] { variables ? move_variable(i) : insert(i); });
                }
            }
        }
        for (std::size_t i = 0; i < plan_->size(); ++i) {
            if ((*plan_)[i].demand == Demand::required && !excused_.contains(i) &&
                mention(i).text != (*plan_)[i].after()) {
                give_up(i, "the same words of the job also stand for a path that must differ");
            }
        }
    }

private:
    [[nodiscard]] const Mention& mention(std::size_t index) const {
        return scan_.mentions()[index];
    }

    [[noreturn]] void give_up(std::size_t index, std::string_view cause) const {
        const Mention& own = mention(index);
        refuse(
            fmt::format("ztune cannot keep {} apart for each run, because {}", own.label(), cause),
            "Write the path out wherever the job uses it.",
            own.name.empty() ? (*plan_)[index].before : own.name);
    }

    template <typename Step> void guarded(std::size_t index, Step step) {
        const Job saved = *job_;
        try {
            step();
        } catch (const Error& error) {
            restore(saved);
            give_up(index, error.what());
        }
    }

    void restore(const Job& saved) {
        *job_ = saved;
        scan_ = Scan(*job_, *request_->site);
    }

    void edit(std::size_t index, Span part, std::string_view text) {
        edit_mention(mention(index), part, text, *job_);
        scan_ = Scan(*job_, *request_->site);
        if (scan_.mentions().size() != plan_->size()) {
            fail("the edit would change the job's commands");
        }
    }

    void insert(std::size_t index) {
        std::size_t added = 0;
        for (const auto& [place, text] : (*plan_)[index].insertions) {
            const std::size_t at = place + added;
            if (at > mention(index).text.size()) {
                fail("the edit would change the job's commands");
            }
            if (!mention(index).text.substr(at).starts_with(text)) {
                edit(index, {at, at}, text);
            }
            added += text.size();
        }
    }

    /// Most edits do not affect each other, so one scan serves them all. If any does, this undoes
    /// them.
    void insert_all_at_once() {
        const Job saved = *job_;
        std::map<std::size_t, shell::Editor> editors;
        std::vector<std::size_t> edited;
        try {
            for (std::size_t i = 0; i < plan_->size(); ++i) {
                const Mention& own = mention(i);
                if ((*plan_)[i].insertions.empty() || own.is_passed_on() || own.is_in_file() ||
                    own.text != (*plan_)[i].before) {
                    continue;
                }
                edited.push_back(i);
                for (const auto& [at, text] : (*plan_)[i].insertions) {
                    editors[own.slot].insert_after_part(std::span(own.cells).first(at), text);
                }
            }
            for (const auto& [slot, editor] : editors) {
                editor.apply(job_->slots[slot]);
            }
        } catch (const Error&) {
            restore(saved);
            return;
        }
        scan_ = Scan(*job_, *request_->site);
        const auto is_right = [&](std::size_t i) { return mention(i).text == (*plan_)[i].after(); };
        if (scan_.mentions().size() != plan_->size() || !std::ranges::all_of(edited, is_right)) {
            restore(saved);
        }
    }

    /// Whether a mention that must stay as it is has moved along with a variable.
    [[nodiscard]] bool is_dragged(std::size_t index) const {
        const Expectation& expected = (*plan_)[index];
        return expected.demand == Demand::required && expected.insertions.empty() &&
               mention(index).text != expected.before;
    }

    /// Writes the old path out in place of the variable that has moved.
    void pin(std::size_t index) {
        const std::string& before = (*plan_)[index].before;
        const std::string now = mention(index).text;
        const auto new_tail =
            std::ranges::mismatch(before.rbegin(), before.rend(), now.rbegin(), now.rend()).in2;
        const std::size_t tag_end = now.rfind(request_->tag()) + request_->tag().size();
        const auto end = std::max(static_cast<std::size_t>(new_tail.base() - now.begin()), tag_end);
        const std::string path = before.substr(0, before.size() - (now.size() - end));
        if (has(path, shell::unknown_text) || path.starts_with('~')) {
            fail("{} must keep the old path, which only the running job knows",
                 mention(index).label());
        }
        edit(index, {0, end}, path);
    }

    void move_variable(std::size_t index) {
        const Job saved = *job_;
        const bool is_required = (*plan_)[index].demand == Demand::required;
        try {
            insert(index);
            for (std::size_t i = 0; i < plan_->size(); ++i) {
                if (is_dragged(i) && !is_required) {
                    fail("another use of it must stay");
                }
                if (is_dragged(i)) {
                    pin(i);
                }
            }
        } catch (const Error&) {
            restore(saved);
            if (is_required && !is_passed_to_program(index)) {
                throw;
            }
            excused_.insert(index);
        }
    }

    /// A program that is given the variable's value as an argument does not need the variable.
    [[nodiscard]] bool is_passed_to_program(std::size_t variable) const {
        for (std::size_t i = 0; i < plan_->size(); ++i) {
            if (mention(i).kind == Mention::Kind::argument && mention(i).command->is_program() &&
                !(*plan_)[i].insertions.empty() &&
                has(mention(i).variables(), mention(variable).name)) {
                return true;
            }
        }
        return false;
    }

    const std::vector<Expectation>* plan_;
    const Request* request_;
    Job* job_;
    Scan scan_;
    std::set<std::size_t> excused_;
};

/// Returns the shell code that makes one folder, or nothing if it is not needed.
std::string folder_code(const std::string& old_key, const std::string& new_key, const Site& site) {
    std::error_code ignored;
    const auto old_word = as_shell_word(old_key);
    const auto new_word = as_shell_word(new_key);
    if (is_url(old_key) || !old_word || !new_word ||
        (site.runs_here && is_known(old_key) && !fs::is_directory(old_key, ignored))) {
        return "";
    }
    return fmt::format("[ ! -d {} ] || mkdir -p {}; ", *old_word, *new_word);
}

void run_first(const std::string& code, Slot& slot) {
    const shell::Trace trace = shell::trace_slot(slot);
    const bool starts_with_script =
        slot.script || (!trace.invocations.empty() && trace.invocations[0].followed &&
                        trace.invocations[0].layout.stages.empty());
    if (starts_with_script && !trace.scripts.empty() && !trace.scripts[0]->children.empty()) {
        shell::Editor editor;
        if (editor.surround(trace.scripts[0]->children[0].place, code, "")) {
            editor.apply(slot);
        }
    } else if (!slot.script && !slot.command.empty()) {
        const std::string script = shell::quoted(code + R"(exec "$@")", shell::quote_of(slot));
        slot.command.insert(slot.command.begin(), {"sh", "-c", script, "sh"});
    }
}

} // namespace

void carry_out(const std::vector<Expectation>& plan, const Request& request, Job& job) {
    PathEditor(plan, request, job).run();
}

void make_missing_folders(const Scan& scan, const Writes& writes, const Request& request,
                          Job& job) {
    std::map<std::size_t, Strings> lines;
    for (const Write& write : writes.all) {
        const Mention& mention = scan.mentions()[write.mention];
        const auto output = std::ranges::find_if(
            writes.outputs, [&](const Output& one) { return one.holds(write.key); });
        // The trainers that ztune knows make their own folders.
        const bool makes_its_own = mention.role != Role::none && mention.command != nullptr &&
                                   mention.command->trainer != nullptr &&
                                   !mention.command->trainer->executable.empty();
        if (output == writes.outputs.end() || output->extension > 0 || makes_its_own ||
            request.shares(mention) || !scan.is_isolated(mention.slot) ||
            !scan.was_parsed(mention.slot)) {
            continue;
        }
        const bool is_folder = write.key == output->key || names_folder(mention.name);
        const std::string key = is_folder ? write.key : write.key.substr(0, write.key.rfind('/'));
        const std::string line = folder_code(key, output->moved(key), *request.site);
        if (!line.empty() && !has(lines[mention.slot], line)) {
            lines[mention.slot].push_back(line);
        }
    }
    for (const auto& [slot, code] : lines) {
        run_first(join(code, ""), job.slots[slot]);
    }
}

} // namespace ztune::isolation
