#include "patch/status/status_edits.hpp"

#include "patch/shell/status_flow.hpp"
#include "patch/status/benign_statuses.hpp"
#include "patch/status/log_descriptor.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using shell::Invocation;
using shell::Node;
using shell::Path;
using status_reports::Report;
using End = shell::StatusFlow::End;

/// What `wait` gives for a process that it does not know.
constexpr int unknown_job = 127;

/// A node that gets additions.
struct Site {
    /// In the order in which their additions are written, where they meet.
    enum class Kind : std::uint8_t { background_job, command, wait };

    Kind kind = Kind::command;
    Path path;
    std::string label;
    Report report;
    /// Its failure is hidden. Otherwise it is here only to withdraw an earlier one.
    bool reports = true;
    bool is_retry = false;

    [[nodiscard]] const Node& node() const { return *path.back().node; }
};

Path first_frames(const Path& path, std::size_t last) {
    return {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(last) + 1};
}

/// The depth of the shell process that runs the node, or that starts it in the background.
std::size_t owner_level(const Path& path) {
    return shell::process_level(path, path.size() - (path.back().node->background ? 2 : 1));
}

class Planner {
public:
    Planner(const shell::Trace& trace, const std::string& job_name, bool brief)
        : trace_(&trace), job_name_(&job_name), brief_(brief) {}

    StatusEdits plan(const std::vector<WatchedProgram>& watched) {
        for (const WatchedProgram& program : watched) {
            add(program);
        }
        settle_retries();
        std::ranges::stable_sort(sites_, {}, &Site::kind);
        for (Site& site : sites_) {
            open_log(site);
        }
        for (const Site& site : sites_) {
            const auto first = std::ranges::find(sites_, &site.node(),
                                                 [](const Site& one) { return &one.node(); });
            if (site.kind != Site::Kind::wait && needs_variable(site)) {
                label_call(site);
            }
            if (&*first == &site) {
                write(merged(site));
            }
        }
        return std::move(edits_);
    }

private:
    template <typename Test>
    [[nodiscard]] bool any_command(std::string_view name, Test test) const {
        return std::ranges::any_of(trace_->invocations, [&](const Invocation& one) {
            return one.fields[0].text == name && test(one);
        });
    }

    [[nodiscard]] bool has_trap_with(std::string_view text) const {
        return any_command("trap", [&](const Invocation& trap) {
            return trap.fields.size() > 2 &&
                   (contains(trap.fields[1].text, text) ||
                    std::ranges::any_of(trace_->functions, [&](const auto& function) {
                        return contains(trap.fields[1].text, function.first) &&
                               contains(function.second->written(), text);
                    }));
        });
    }

    /// The signals that the script handles, of those that a scheduler sends to a whole job.
    [[nodiscard]] std::string trapped_signals() const {
        Strings signals;
        for (const std::string name : {"HUP", "INT", "TERM", "USR1", "USR2"}) {
            if (any_command("trap", [&](const Invocation& trap) {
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
        const Path& path = program.invocation->path;
        if (path.empty()) {
            return;
        }
        const auto flow = shell::follow_failure(*trace_, *program.invocation, program.fallbacks);
        Site site{Site::Kind::command,   first_frames(path, flow.command),
                  program.label,         {},
                  flow.end == End::lost, program.is_retry};
        site.report.brief = brief_;
        allow_deliberate_ends(*trace_, program, site.report);
        if (flow.end == End::background && !program.is_abandoned) {
            site.kind = Site::Kind::background_job;
            site.path = first_frames(path, flow.chain);
            add_job(std::move(site));
            return;
        }
        site.reports = site.reports || flow.end == End::background;
        if (site.reports && !can_wrap(program, site, flow.end == End::background)) {
            edits_.complete = false;
            return;
        }
        edits_.complete = edits_.complete && !(site.reports && site.report.reader_may_leave);
        sites_.push_back(std::move(site));
    }

    /// Whether the script would do the same with additions around the command.
    [[nodiscard]] bool can_wrap(const WatchedProgram& program, const Site& site,
                                bool is_job) const {
        // A subshell would come between the script and a process that it sends signals to.
        const bool in_background = std::ranges::any_of(
            site.path, [](const shell::Frame& frame) { return frame.node->background; });
        const bool signals_jobs =
            has_trap_with("jobs") || has_trap_with("%") || has_trap_with("-P");
        if (in_background && (is_job ? program.is_stopped || has_trap_with("kill")
                                     : shell::is_piped(site.path, site.path.size() - 1) &&
                                           (program.is_stopped || signals_jobs))) {
            return false;
        }
        // Text that is not known may be any syntax. And a name that is not known may be a function
        // from another file, in which `||` would turn `set -e` off.
        const Invocation& command = *program.invocation;
        const bool sources = std::ranges::any_of(trace_->invocations, [](const Invocation& one) {
            return one_of(one.fields[0].text, {"source", "."}) &&
                   (one.fields.size() < 2 ||
                    !listed(base_name(one.fields[1].text), "activate conda.sh"));
        });
        const bool may_be_function = command.layout.rank != shell::Rank::trainer &&
                                     command.layout.program == 0 &&
                                     is_identifier(command.fields[0].text);
        return !site.node().written().starts_with(shell::unknown_text) &&
               !(sources && may_be_function && any_command("set", [](const Invocation& set) {
                     return contains(set.fields.back().text, "e") ||
                            (set.fields.size() > 1 && contains(set.fields[1].text, "e"));
                 }));
    }

    /// A background job keeps its process, so that `$!` and signals reach the program itself. Its
    /// status is taken where the script waits for it.
    void add_job(Site job) {
        const Node* const owner = job.path[owner_level(job.path)].node;
        std::vector<const Invocation*> waits;
        std::set<const Node*> jobs;
        for (const Invocation& one : trace_->invocations) {
            if (one.fields[0].text == "wait" && !one.path.empty() &&
                one.path[owner_level(one.path)].node == owner) {
                waits.push_back(&one);
            }
            for (const shell::Frame& frame : one.path) {
                if (frame.node->background) {
                    jobs.insert(frame.node);
                }
            }
        }
        // `program & wait $!` has the program's status.
        const auto passes_status = [&](const Invocation* wait) {
            return wait->fields.size() == 2 && shell::unknown_expansion(wait->fields[1]) == "$!" &&
                   shell::follow_failure(*trace_, *wait).end == End::job;
        };
        const bool in_branch = std::ranges::any_of(job.path, [](const shell::Frame& frame) {
            return frame.node->kind == Node::Kind::branches ||
                   frame.entry == shell::Frame::Entry::call;
        });
        edits_.complete = edits_.complete && !waits.empty();
        job.reports = !waits.empty() && (jobs.size() > 1 || in_branch || !passes_status(waits[0]));
        for (const Invocation* const wait : job.reports ? waits : decltype(waits)()) {
            Site site{Site::Kind::wait, wait->path, job.label, job.report, true, false};
            if (std::ranges::any_of(waits, [](const Invocation* one) {
                    return one->fields.size() > 1 && shell::is_option(one->fields[1].text);
                })) {
                site.report.ignored.insert(unknown_job);
                edits_.complete = false;
            }
            sites_.push_back(std::move(site));
        }
        sites_.push_back(std::move(job));
    }

    /// A retry matters only where an earlier attempt reports its failure.
    void settle_retries() {
        const std::vector<Site> all = sites_;
        for (Site& site : sites_) {
            const auto any_with_label = [&](bool Site::* property) {
                return std::ranges::any_of(all, [&](const Site& other) {
                    return other.label == site.label && other.*property;
                });
            };
            const bool retried = any_with_label(&Site::is_retry) && any_with_label(&Site::reports);
            site.report.job = retried ? *job_name_ : "";
            site.is_retry = site.is_retry && retried;
        }
        std::erase_if(sites_, [](const Site& site) { return !site.reports && !site.is_retry; });
    }

    void surround(const Path& path, const shell::Place& place, const std::string& before,
                  const std::string& after) {
        if (edits_.editor.surround(place, before, after)) {
            edits_.edited.push_back(path);
        } else {
            edits_.complete = false;
        }
    }

    void open_log(Site& site) {
        const LogDescriptor log = log_descriptor_for(*trace_, site.path);
        site.report.descriptor = log.number;
        edits_.complete = edits_.complete && log.reaches_log;
        if (log.saved_by != nullptr) {
            surround(site.path, log.saved_by->children.front().place,
                     fmt::format(" {}exec {}>&2; ", status_reports::spare_separator, log.number),
                     "");
        }
    }

    /// How many frames two paths to one node have in common, or nothing if they are the same.
    static std::optional<std::size_t> fork_of(const Path& site, const Path& other) {
        const auto ends =
            std::ranges::mismatch(site, other, {}, &shell::Frame::node, &shell::Frame::node);
        return ends.in1 == site.end()
                   ? std::nullopt
                   : std::optional(static_cast<std::size_t>(ends.in1 - site.begin()));
    }

    /// In `run() { "$@" | tee log; }` one node runs several programs, so each call that is watched
    /// passes its label in a variable.
    [[nodiscard]] bool needs_variable(const Site& site) const {
        const auto is_watched = [&](const Invocation& one) {
            return std::ranges::any_of(sites_, [&](const Site& other) {
                return &other.node() == &site.node() && !fork_of(other.path, one.path);
            });
        };
        const bool retries = std::ranges::any_of(sites_, [&](const Site& other) {
            return &other.node() == &site.node() && !other.report.job.empty();
        });
        bool shared = false;
        bool all_watched = true;
        for (const Invocation& one : trace_->invocations) {
            if (shell::passes_through(one.path, &site.node())) {
                shared = shared || fork_of(site.path, one.path).has_value();
                all_watched = all_watched && is_watched(one);
            }
        }
        return shared && (retries || !all_watched);
    }

    void label_call(const Site& site) {
        std::size_t level = 1;
        for (const Invocation& one : trace_->invocations) {
            if (shell::passes_through(one.path, &site.node())) {
                level = std::max(level, fork_of(site.path, one.path).value_or(0) + 1);
            }
        }
        while (level < site.path.size() && site.path[level].entry != shell::Frame::Entry::call) {
            ++level;
        }
        if (level < site.path.size()) {
            surround(site.path, site.path[level - 1].node->place,
                     fmt::format(" zt_label={} ", site.label), "");
        }
    }

    /// The site, with all that other sites at its node ask for.
    [[nodiscard]] Site merged(Site site) const {
        site.report.optional = site.kind != Site::Kind::wait && needs_variable(site);
        site.report.label = site.report.optional ? R"("${zt_label-}")" : site.label;
        for (const Site& other : sites_) {
            if (&other.node() == &site.node()) {
                site.reports = site.reports || other.reports;
                site.is_retry = site.is_retry || other.is_retry;
                site.report.ignored.insert(other.report.ignored.begin(),
                                           other.report.ignored.end());
                site.report.job = std::max(site.report.job, other.report.job);
            }
        }
        return site;
    }

    void write(const Site& site) {
        const bool piped = shell::is_piped(site.path, site.path.size() - 1);
        const std::string withdrawal =
            site.is_retry ? fmt::format(" {}; ", status_reports::withdrawal(site.report)) : "";
        status_reports::Wrapper wrapper{" {" + withdrawal, "; }"};
        if (site.kind == Site::Kind::background_job) {
            const std::string note = status_reports::job_note(site.report, owner_level(site.path));
            wrapper = {withdrawal, site.reports ? fmt::format(" {}; ", note) : ""};
        } else if (site.kind == Site::Kind::wait) {
            wrapper = status_reports::for_wait(site.report, owner_level(site.path));
        } else if (site.reports || piped) {
            wrapper = status_reports::for_command(site.report, piped, shell::is_exec(site.node()),
                                                  site.is_retry, piped ? trapped_signals() : "");
        }
        surround(site.path, site.node().place, wrapper.before, wrapper.after);
    }

    const shell::Trace* trace_;
    const std::string* job_name_;
    bool brief_;
    std::vector<Site> sites_;
    StatusEdits edits_;
};

} // namespace

StatusEdits plan_status_edits(const shell::Trace& trace, const std::vector<WatchedProgram>& watched,
                              const std::string& job_name, bool brief) {
    return Planner(trace, job_name, brief).plan(watched);
}

} // namespace ztune
