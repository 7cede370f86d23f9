#include "patch/hazards.hpp"

#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Invocation;

/// After a program, these neither wait for it nor show what it wrote.
constexpr std::string_view idle_commands = "echo printf date disown true : exit cd ls set export";

bool publishes(const Invocation& command) {
    for (std::size_t i = command.layout.program + 1; i < command.fields.size(); ++i) {
        const std::string word = lower(replace_all(command.fields[i].text, "-", "_"));
        const std::string next = i + 1 < command.fields.size() ? command.fields[i + 1].text : "";
        if (word == "__push_to_hub=true" || (word == "__push_to_hub" && lower(next) != "false")) {
            return true;
        }
    }
    return false;
}

void add_hazards(const Invocation& command, bool is_last, bool reads_log, Strings& hazards) {
    const std::string program = excerpt(base_name(command.fields[command.layout.program].text));
    if (publishes(command)) {
        hazards.emplace_back("every trial would push its model to the Hub; to stop that, put under "
                             "patch.command.set:  --push_to_hub: false");
    }
    const std::string after = valid_utf8(shell::text_after(command));
    if (is_last && Regex(R"(\A(?:[<>]&|&>|[^;&|\n#])*+&(?!&))").search(after)) {
        hazards.push_back(fmt::format("{} runs in the background, so a trial would end before it "
                                      "does; take the '&' away, or end the script with 'wait $!'",
                                      program));
    }
    Regex to_file(R"(\A[^;&|\n#]*?(?<![\d>])[1&]?>>?+ *+(?!&|["']?/dev/std|/proc/|>\()\S)");
    if (is_last && reads_log && to_file.search(replace_all(after, "2>&1", ""))) {
        hazards.push_back(fmt::format("the output of {} goes to a file, but ztune reads only what "
                                      "a job prints; take the redirection away",
                                      program));
    }
}

} // namespace

Strings hazards_in(const std::vector<Slot>& slots, bool reads_log) {
    Strings hazards;
    for (const Slot& slot : slots) {
        shell::Trace trace;
        try {
            trace = slot.main ? shell::trace_slot(slot) : shell::Trace();
        } catch (const Error&) {
            continue; // a script that cannot be followed shows nothing
        }
        const Invocation* last = nullptr;
        for (const Invocation& one : trace.invocations) {
            last = one.captured || listed(one.fields[0].text, idle_commands) ? last : &one;
        }
        for (const Invocation& one : trace.invocations) {
            if (one.layout.rank == shell::Rank::trainer && !one.followed && !one.captured) {
                add_hazards(one, &one == last, reads_log, hazards);
            }
        }
    }
    std::ranges::sort(hazards);
    hazards.erase(std::ranges::unique(hazards).begin(), hazards.end());
    return hazards;
}

} // namespace ztune
