#include "patch/exit_status.hpp"

#include "patch/status/script_files.hpp"
#include "patch/status/status_edits.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Invocation;

/// What is known of the exit status of a slot's programs.
enum class Reach : std::uint8_t { no_programs, known, unknown };

/// Any other program may be a script that hides a crash of its own.
bool has_real_status(const WatchedProgram& program) {
    const Invocation& invocation = *program.invocation;
    return invocation.followed || (invocation.layout.rank == shell::Rank::trainer &&
                                   invocation.layout.runs == shell::Layout::Runs::program);
}

/// Linux limits one argument to 128 KiB.
constexpr std::size_t longest_argument = std::size_t{120} << 10U;

bool fits_into_argument(const Slot& slot) {
    return join(slot.command, " ").size() + join(slot.args, " ").size() <= longest_argument;
}

/// Stands for the value of a template.
constexpr std::string_view parameter_mark = "ZTUNE_PARAMETER";

void mark_templates(std::string& text) {
    static Regex pattern(R"(\$\{\{\s*+(trial\.|study\.)?.*?\}\})");
    while (text == valid_utf8(text) && pattern.search(text)) {
        const Span found = pattern.group(0).value_or(Span{0, text.size()});
        text.replace(found.begin, found.end - found.begin, pattern.group(1) ? "0" : parameter_mark);
    }
}

/// The ids of the commands that hold a parameter's template in the slot with this label.
Strings templated_commands(const JobFormat& format, const Json& base, const std::string& label) {
    try {
        std::vector<Slot> slots = format.slots(base);
        const auto slot = std::ranges::find(slots, label, &Slot::label);
        if (slot == slots.end()) {
            return {};
        }
        std::ranges::for_each(slot->command, mark_templates);
        std::ranges::for_each(slot->args, mark_templates);
        for (Slot::Variable& variable : slot->env) {
            if (variable.text) {
                mark_templates(*variable.text);
            }
        }
        Strings ids;
        const shell::Trace trace = shell::trace_slot(*slot);
        for (const Invocation& one : trace.invocations) {
            if (!one.followed && std::ranges::any_of(one.fields, [](const shell::Field& field) {
                    return contains(field.text, parameter_mark);
                })) {
                ids.push_back(one.id);
            }
        }
        return ids;
    } catch (const Error&) {
        return {};
    }
}

/// What the edits of one slot depend on.
struct SlotSettings {
    const CaptureSettings* job = nullptr;
    Strings templated;
    bool brief = false;
};

class SlotCapture {
public:
    SlotCapture(Slot slot, const SlotSettings& settings)
        : slot_(std::move(slot)), trace_(shell::trace_slot(slot_)),
          watched_(watched_programs(trace_, slot_, *settings.job->patch, settings.templated)),
          edits_(plan_status_edits(trace_, watched_, settings.job->job_name, settings.brief)) {}

    [[nodiscard]] Reach reach() const {
        if (watched_.empty()) {
            const bool sources_a_file =
                std::ranges::any_of(trace_.invocations, [](const auto& one) {
                    return one.layout.runs == shell::Layout::Runs::script_file;
                });
            return trace_.invocations.empty() || sources_a_file ? Reach::unknown
                                                                : Reach::no_programs;
        }
        return edits_.complete && std::ranges::all_of(watched_, has_real_status) ? Reach::known
                                                                                 : Reach::unknown;
    }

    /// Throws `Error` if the edits cannot be made, or do not give a script that can be read.
    [[nodiscard]] Slot edited() const {
        Slot slot = slot_;
        if (!edits_.edited.empty()) {
            edits_.editor.apply(slot);
            std::ignore = shell::trace_slot(slot);
        }
        return slot;
    }

    bool inline_files(InlinedScripts& scripts, const Strings* only) const {
        return inline_script_files(scripts, trace_, watched_, only);
    }

    /// Only a job with no program of its own is taken to have it in a file that it sources.
    [[nodiscard]] std::optional<Slot> with_sourced_files(const std::string& workdir) const {
        const bool only_shells = std::ranges::all_of(
            watched_, [](const WatchedProgram& one) { return one.invocation->followed; });
        return only_shells ? inline_sourced_files(slot_, trace_, workdir) : std::nullopt;
    }

    [[nodiscard]] bool watches_inside(const Strings& files) const {
        return std::ranges::any_of(watched_, [&](const WatchedProgram& one) {
            return is_inside(one.invocation->path, files);
        });
    }

    [[nodiscard]] bool edits_inside(const Strings& files) const {
        return std::ranges::any_of(edits_.edited,
                                   [&](const shell::Path& path) { return is_inside(path, files); });
    }

private:
    /// Whether the path leads into a shell that runs the text of one of these files.
    [[nodiscard]] bool is_inside(const shell::Path& path, const Strings& files) const {
        return std::ranges::any_of(path, [&](const shell::Frame& frame) {
            return frame.starter && has(files, inlined_name(trace_.invocations[*frame.starter]));
        });
    }

    Slot slot_;
    shell::Trace trace_;
    std::vector<WatchedProgram> watched_;
    StatusEdits edits_;
};

/// Inlines script files, and then those that they run, to this depth.
InlinedScripts with_files(const Slot& slot, const SlotSettings& settings,
                          const std::string& workdir, int depth, const Strings* only) {
    InlinedScripts scripts{slot, {}, {workdir}, false};
    while (depth-- > 0 && SlotCapture(scripts.slot, settings).inline_files(scripts, only)) {
    }
    return scripts;
}

/// Gives `slot` edited copies of the files that hide a crash. Throws `Error` before it changes
/// anything if that cannot be done.
void capture_in_files(const Slot& original, const SlotSettings& settings,
                      const std::string& workdir, int depth, Slot& slot, Reach& reach) {
    const InlinedScripts all = with_files(original, settings, workdir, depth, nullptr);
    if (all.names.empty()) {
        return;
    }
    const SlotCapture deep(all.slot, settings);
    Strings hiding = all.names;
    std::erase_if(hiding, [&](const std::string& name) { return !deep.edits_inside({name}); });
    if (!hiding.empty()) {
        const InlinedScripts some = with_files(original, settings, workdir, depth, &hiding);
        Slot edited = SlotCapture(some.slot, settings).edited();
        if (!fits_into_argument(edited)) {
            fail("the copies of the job's scripts do not fit into its command");
        }
        slot = std::move(edited);
    }
    if (!all.may_change && deep.watches_inside(all.names)) {
        reach = deep.reach();
    }
}

/// Leaves the slot as it is where its script cannot be followed or edited.
Reach capture_in(Slot& slot, const SlotSettings& settings, const std::string& workdir) {
    const Slot original = slot;
    Reach reach = Reach::unknown;
    try {
        const SlotCapture plain(original, settings);
        slot = plain.edited();
        reach = plain.reach();
        if (const auto sourced =
                workdir.empty() ? std::nullopt : plain.with_sourced_files(workdir)) {
            Slot edited = SlotCapture(*sourced, settings).edited();
            if (edited != *sourced && fits_into_argument(edited)) {
                slot = std::move(edited);
            }
            return reach;
        }
    } catch (const Error&) {
        return reach;
    }
    constexpr int deepest = 3;
    for (int depth = workdir.empty() ? 0 : deepest; depth > 0; --depth) {
        try {
            capture_in_files(original, settings, workdir, depth, slot, reach);
            break;
        } catch (const Error&) {
            continue; // a file that cannot be followed still leaves those around it
        }
    }
    return reach;
}

} // namespace

bool capture_exit_status(const JobFormat& format, const CaptureSettings& settings, Json& job) {
    const std::vector<Slot> original = format.slots(job);
    // SageMaker takes only short commands, so there the additions may have to be brief.
    for (const bool brief : {false, true}) {
        std::vector<Slot> slots = original;
        std::vector<Reach> reaches;
        for (Slot& slot : slots) {
            if (slot.main) {
                const SlotSettings own{
                    &settings,
                    settings.base_job != nullptr
                        ? templated_commands(format, *settings.base_job, slot.label)
                        : Strings(),
                    brief};
                // Only a local job has a folder whose files ztune can read.
                reaches.push_back(capture_in(slot, own, job["workdir"].text()));
            }
        }
        const bool known = has(reaches, Reach::known) && !has(reaches, Reach::unknown);
        if (slots == original) {
            return known;
        }
        try {
            Json edited = job;
            format.store(slots, edited);
            if (settings.check) {
                settings.check(edited);
            }
            job = std::move(edited);
            return known;
        } catch (const Error&) {
            continue;
        }
    }
    return false;
}

} // namespace ztune
