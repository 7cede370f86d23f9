#include "patch/status/status_edits.hpp"

#include "patch/shell/status_flow.hpp"
#include "patch/status/report_settings.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using shell::Invocation;
using shell::Node;
using shell::NodePath;
using status_reports::CrashReport;
using FailureEffect = shell::StatusFlow::Effect;

/// The status that `wait` returns for a process that it does not know.
constexpr int exit_unknown_job = 127;

/// A node around which code is inserted.
struct EditPoint {
    /// Where several kinds insert code at the same position, it is written in this order.
    enum class Kind : std::uint8_t { background_job, command, wait };

    Kind kind = Kind::command;
    NodePath path;
    std::string label;
    CrashReport report;
    /// Whether the script hides the failure. If not, the edit only retracts an earlier report.
    bool needs_report = true;
    bool is_retry = false;

    [[nodiscard]] const Node& node() const { return *path.back().node; }
};

NodePath path_prefix(const NodePath& path, std::size_t last) {
    return {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(last) + 1};
}

/// Returns the level of the shell process that runs the node, or starts it in the background.
std::size_t owner_level(const NodePath& path) {
    return shell::process_level(path, path.size() - (path.back().node->background ? 2 : 1));
}

class StatusEditPlanner {
public:
    StatusEditPlanner(const shell::Trace& trace, const std::string& job_name, bool brief)
        : trace_(&trace), job_name_(&job_name), brief_(brief) {}

    StatusEdits plan(const std::vector<WatchedProgram>& watched) {
        for (const WatchedProgram& program : watched) {
            add(program);
        }
        resolve_retries();
        std::ranges::stable_sort(points_, {}, &EditPoint::kind);
        for (EditPoint& point : points_) {
            set_log_descriptor(point);
        }
        for (const EditPoint& point : points_) {
            const auto first = std::ranges::find_if(
                points_, [&](const EditPoint& other) { return &other.node() == &point.node(); });
            if (needs_label_variable(point)) {
                label_call(point);
            }
            if (&*first == &point) {
                emit(merge_at_node(point));
            }
        }
        return std::move(edits_);
    }

private:
    [[nodiscard]] bool has_trap_with(std::string_view text) const {
        return trace_->any_command("trap", [&](const Invocation& trap) {
            return shell::trap_action_contains(*trace_, trap, text);
        });
    }

    /// Returns the trapped signals among those that a scheduler sends to an entire job.
    [[nodiscard]] std::string trapped_signals() const {
        Strings signals;
        for (const std::string name : {"HUP", "INT", "TERM", "USR1", "USR2"}) {
            if (trace_->any_command("trap", [&](const Invocation& trap) {
                    return trap.fields.size() > 2 && !one_of(trap.fields[1].text, {"", "-"}) &&
                           std::ranges::any_of(std::span(trap.fields).subspan(2), [&](auto& field) {
                               return upper(field.text).ends_with(name);
                           });
                })) {
                signals.push_back(name);
            }
        }
        return join(signals, " ");
    }

    void add(const WatchedProgram& program) {
        const NodePath& path = program.invocation->path;
        if (path.empty()) {
            return;
        }
        const auto flow = shell::trace_failure(*trace_, *program.invocation, program.fallbacks);
        EditPoint point{EditPoint::Kind::command,
                        path_prefix(path, flow.command_level),
                        program.label,
                        {},
                        flow.effect == FailureEffect::masked,
                        program.is_retry};
        point.report.brief = brief_;
        allow_expected_exits(*trace_, program, point.report);
        const bool is_job = flow.effect == FailureEffect::background;
        if (is_job && !program.is_unawaited) {
            point.kind = EditPoint::Kind::background_job;
            point.path = path_prefix(path, flow.and_or_level);
            add_background_job(std::move(point));
            return;
        }
        point.needs_report = point.needs_report || is_job;
        if (point.needs_report && !can_wrap(program, point, is_job)) {
            edits_.complete = false;
            return;
        }
        edits_.complete = edits_.complete && !(point.needs_report && point.report.pipe_may_close);
        points_.push_back(std::move(point));
    }

    /// Whether the script would behave the same with code inserted around the command.
    [[nodiscard]] bool can_wrap(const WatchedProgram& program, const EditPoint& point,
                                bool is_job) const {
        // A subshell would come between the script and a process that it sends signals to.
        const bool in_background = shell::background_level(point.path).has_value();
        const bool signals_jobs =
            has_trap_with("jobs") || has_trap_with("%") || has_trap_with("-P");
        if (in_background && (is_job ? program.is_killed || has_trap_with("kill")
                                     : shell::is_piped(point.path, point.path.size() - 1) &&
                                           (program.is_killed || signals_jobs))) {
            return false;
        }
        // Unknown text may be any syntax. An unknown command may be a function from a sourced file,
        // in which `||` would turn `set -e` off.
        const Invocation& command = *program.invocation;
        const bool sources = std::ranges::any_of(trace_->invocations, [](const Invocation& other) {
            return other.sources_file() &&
                   (other.fields.size() < 2 ||
                    !in_word_list(base_name(other.fields[1].text), "activate conda.sh"));
        });
        const bool may_be_function = command.layout.kind != shell::ProgramKind::trainer &&
                                     command.layout.program == 0 &&
                                     is_identifier(command.first_word());
        return !point.node().source_text().starts_with(shell::unknown_text) &&
               !(sources && may_be_function &&
                 trace_->any_command("set", [](const Invocation& set) {
                     return contains(set.fields.back().text, "e") ||
                            (set.fields.size() > 1 && contains(set.fields[1].text, "e"));
                 }));
    }

    /// A background job is not wrapped, so that `$!` and signals reach the program itself. Its
    /// status is read where the script waits for it.
    void add_background_job(EditPoint job) {
        const Node* const owner = job.path[owner_level(job.path)].node;
        std::vector<const Invocation*> waits;
        std::set<const Node*> jobs;
        for (const Invocation& command : trace_->invocations) {
            if (command.first_word() == "wait" && !command.path.empty() &&
                command.path[owner_level(command.path)].node == owner) {
                waits.push_back(&command);
            }
            for (const shell::PathStep& step : command.path) {
                if (step.node->background) {
                    jobs.insert(step.node);
                }
            }
        }
        // `program & wait $!` has the program's status.
        const auto passes_status = [&](const Invocation* wait) {
            return wait->fields.size() == 2 && shell::unknown_expansion(wait->fields[1]) == "$!" &&
                   shell::trace_failure(*trace_, *wait).effect == FailureEffect::fails_job;
        };
        const bool in_branch = std::ranges::any_of(job.path, [](const shell::PathStep& step) {
            return step.node->kind == Node::Kind::branches ||
                   step.via == shell::PathStep::Via::call;
        });
        edits_.complete = edits_.complete && !waits.empty();
        job.needs_report =
            !waits.empty() && (jobs.size() > 1 || in_branch || !passes_status(waits[0]));
        const bool waits_have_options = std::ranges::any_of(waits, [](const Invocation* wait) {
            return wait->fields.size() > 1 && shell::is_option(wait->fields[1].text);
        });
        for (const Invocation* const wait : job.needs_report ? waits : decltype(waits)()) {
            EditPoint point{EditPoint::Kind::wait, wait->path, job.label, job.report, true, false};
            if (waits_have_options) {
                point.report.ignored_codes.insert(exit_unknown_job);
                edits_.complete = false;
            }
            points_.push_back(std::move(point));
        }
        points_.push_back(std::move(job));
    }

    /// A retry matters only where an earlier attempt reports its failure.
    void resolve_retries() {
        const std::vector<EditPoint> all = points_;
        for (EditPoint& point : points_) {
            const auto any_with_label = [&](bool EditPoint::* property) {
                return std::ranges::any_of(all, [&](const EditPoint& other) {
                    return other.label == point.label && other.*property;
                });
            };
            const bool retried =
                any_with_label(&EditPoint::is_retry) && any_with_label(&EditPoint::needs_report);
            point.report.job_name = retried ? *job_name_ : "";
            point.is_retry = point.is_retry && retried;
        }
        std::erase_if(
            points_, [](const EditPoint& point) { return !point.needs_report && !point.is_retry; });
    }

    void surround(const NodePath& path, const shell::SourceRange& range, const std::string& before,
                  const std::string& after) {
        if (edits_.editor.surround(range, before, after)) {
            edits_.edited_paths.push_back(path);
        } else {
            edits_.complete = false;
        }
    }

    void set_log_descriptor(EditPoint& point) {
        const LogDescriptor log = choose_log_descriptor(*trace_, point.path);
        point.report.descriptor = log.number;
        edits_.complete = edits_.complete && log.reaches_log;
        if (log.dup_script != nullptr) {
            surround(point.path, log.dup_script->children.front().range,
                     fmt::format(" {}exec {}>&2; ", status_reports::spare_separator, log.number),
                     "");
        }
    }

    /// Returns how many steps two paths to one node have in common, or nothing if they are equal.
    static std::optional<std::size_t> common_prefix(const NodePath& path, const NodePath& other) {
        const auto ends =
            std::ranges::mismatch(path, other, {}, &shell::PathStep::node, &shell::PathStep::node);
        return ends.in1 == path.end()
                   ? std::nullopt
                   : std::optional(static_cast<std::size_t>(ends.in1 - path.begin()));
    }

    /// In `run() { "$@" | tee log; }` one node runs several programs, so each call that is watched
    /// passes its label in a variable.
    [[nodiscard]] bool needs_label_variable(const EditPoint& point) const {
        const auto is_watched = [&](const Invocation& command) {
            return std::ranges::any_of(points_, [&](const EditPoint& other) {
                return &other.node() == &point.node() && !common_prefix(other.path, command.path);
            });
        };
        const bool retries = std::ranges::any_of(points_, [&](const EditPoint& other) {
            return &other.node() == &point.node() && !other.report.job_name.empty();
        });
        bool shared = false;
        bool all_watched = true;
        for (const Invocation& command : trace_->invocations) {
            if (shell::contains_node(command.path, &point.node())) {
                shared = shared || common_prefix(point.path, command.path).has_value();
                all_watched = all_watched && is_watched(command);
            }
        }
        return point.kind != EditPoint::Kind::wait && shared && (retries || !all_watched);
    }

    void label_call(const EditPoint& point) {
        std::size_t level = 1;
        for (const Invocation& command : trace_->invocations) {
            if (shell::contains_node(command.path, &point.node())) {
                level = std::max(level, common_prefix(point.path, command.path).value_or(0) + 1);
            }
        }
        while (level < point.path.size() && point.path[level].via != shell::PathStep::Via::call) {
            ++level;
        }
        if (level < point.path.size()) {
            surround(point.path, point.path[level - 1].node->range,
                     fmt::format(" zt_label={} ", point.label), "");
        }
    }

    /// Returns the edit point, merged with the other edit points at the same node.
    [[nodiscard]] EditPoint merge_at_node(EditPoint point) const {
        point.report.label_may_be_empty = needs_label_variable(point);
        point.report.label = point.report.label_may_be_empty ? R"("${zt_label-}")" : point.label;
        for (const EditPoint& other : points_) {
            if (&other.node() == &point.node()) {
                point.needs_report = point.needs_report || other.needs_report;
                point.is_retry = point.is_retry || other.is_retry;
                point.report.ignored_codes.insert(other.report.ignored_codes.begin(),
                                                  other.report.ignored_codes.end());
                point.report.job_name = std::max(point.report.job_name, other.report.job_name);
            }
        }
        return point;
    }

    void emit(const EditPoint& point) {
        const bool piped = shell::is_piped(point.path, point.path.size() - 1);
        const std::string retraction =
            point.is_retry ? fmt::format(" {}; ", status_reports::retraction_code(point.report))
                           : "";
        status_reports::WrapperCode wrapper{" {" + retraction, "; }"};
        if (point.kind == EditPoint::Kind::background_job) {
            const std::string tracking =
                status_reports::track_job_code(point.report, owner_level(point.path));
            wrapper = {retraction, point.needs_report ? fmt::format(" {}; ", tracking) : ""};
        } else if (point.kind == EditPoint::Kind::wait) {
            wrapper = status_reports::wrap_wait(point.report, owner_level(point.path));
        } else if (point.needs_report || piped) {
            wrapper =
                status_reports::wrap_command(point.report, piped, shell::is_exec(point.node()),
                                             point.is_retry, piped ? trapped_signals() : "");
        }
        surround(point.path, point.node().range, wrapper.before, wrapper.after);
    }

    const shell::Trace* trace_;
    const std::string* job_name_;
    bool brief_;
    std::vector<EditPoint> points_;
    StatusEdits edits_;
};

} // namespace

StatusEdits plan_status_edits(const shell::Trace& trace, const std::vector<WatchedProgram>& watched,
                              const std::string& job_name, bool brief) {
    return StatusEditPlanner(trace, job_name, brief).plan(watched);
}

} // namespace ztune
