#include "patch/exit_status.hpp"

#include "patch/status/script_files.hpp"
#include "patch/status/status_edits.hpp"
#include "util/error.hpp"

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

class SlotCapture {
public:
    SlotCapture(Slot slot, const CaptureSettings& settings, bool brief)
        : slot_(std::move(slot)), trace_(shell::trace_slot(slot_)),
          watched_(watched_programs(trace_, slot_, *settings.patch)),
          edits_(plan_status_edits(trace_, watched_, settings.job_name, brief)) {}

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

    [[nodiscard]] std::optional<InlinedScripts> with_files(const std::string& workdir) const {
        return inline_script_files(slot_, trace_, watched_, workdir);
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
            const Invocation* const shell =
                frame.starter ? &trace_.invocations[*frame.starter] : nullptr;
            return shell != nullptr && shell->layout.program + 1 < shell->fields.size() &&
                   has(files, shell->fields[shell->layout.program + 1].text);
        });
    }

    Slot slot_;
    shell::Trace trace_;
    std::vector<WatchedProgram> watched_;
    StatusEdits edits_;
};

/// Leaves the slot as it is where its script cannot be followed or edited.
Reach capture_in(Slot& slot, const CaptureSettings& settings, const std::string& workdir,
                 bool brief) {
    Reach reach = Reach::unknown;
    try {
        const SlotCapture plain(slot, settings, brief);
        slot = plain.edited();
        reach = plain.reach();
        if (const auto files = workdir.empty() ? std::nullopt : plain.with_files(workdir)) {
            const SlotCapture deep(files->slot, settings, brief);
            if (deep.edits_inside(files->names)) {
                slot = deep.edited();
            }
            reach = deep.watches_inside(files->names) ? deep.reach() : reach;
        }
    } catch (const Error&) {
        return reach;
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
                // Only a local job has a folder whose files ztune can read.
                reaches.push_back(capture_in(slot, settings, job["workdir"].text(), brief));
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
