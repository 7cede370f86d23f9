#include "patch/environment.hpp"

#include "patch/container_env.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"
#include "patch/spelling.hpp"
#include "patch/wrappers.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

using shell::Field;
using shell::Fields;
using shell::Quote;

std::string text_of(const Slot& slot) {
    return join(slot.command, " ") + " " + join(slot.args, " ");
}

/// A script that has no bearing on the variable need not even be readable.
bool may_matter(const Slot& slot, const VariableSetting& variable) {
    const std::string text = text_of(slot);
    const Strings signs =
        split("docker |podman |apptainer |singularity |sudo |env -|--export", "|");
    return contains(text, variable.name) || contains(text, "mpirun") || contains(text, "orterun") ||
           (variable.tuned && std::ranges::any_of(signs, [&](const std::string& sign) {
                return contains(text, sign);
            }));
}

void overwrite_assignment(const shell::Assignment& found, const VariableSetting& variable,
                          shell::Editor& editor) {
    const auto& [name, value, tuned] = variable;
    if (!found.word) {
        fail("the script computes {} itself, in a loop, an array, arithmetic or a read, and "
             "would overwrite it; change the script, or tune another variable",
             name);
    }
    if (!value.is_null()) {
        editor.rewrite(*found.word, name + "=" + quoted(value.text(), Quote::bare));
    } else if (found.command) {
        editor.rewrite(*found.command, "unset " + name);
    } else {
        editor.erase(*found.word);
    }
}

/// Edits `NAME=1`, `--env=NAME=1`, `-x NAME` or `-genv NAME 1`, if that stands at `at`.
void overwrite_option(const Fields& fields, std::size_t at, std::size_t end,
                      const VariableSetting& variable, shell::Editor& editor) {
    const auto& [name, value, tuned] = variable;
    const std::string& word = fields[at].text;
    const std::string& before = fields[at - 1].text;
    const bool assigns = before != "--export" &&
                         (word.starts_with(name + "=") || word.starts_with("--env=" + name + "="));
    const bool two_words = word == name && one_of(before, {"-genv", "-env"}) && at + 1 < end;
    if (!assigns && !two_words && (word != name || before != "-x")) {
        return;
    }
    if (value.is_null()) {
        const std::size_t first = listed(before, "-x -e --env -genv -env") ? at - 1 : at;
        for (std::size_t i = first; i <= (two_words ? at + 1 : at); ++i) {
            editor.erase(fields[i]);
        }
    } else if (assigns) {
        editor.replace(fields[at], value.text(), word.find(name + "=") + name.size() + 1);
    } else if (two_words) {
        editor.replace(fields[at + 1], value.text());
    }
}

void overwrite_in_command(const shell::Invocation& command, const VariableSetting& variable,
                          shell::Editor& editor) {
    const Fields& fields = command.fields;
    for (const Field& field : fields) {
        if (fields[0].text == "unset" && field.text == variable.name && !variable.value.is_null()) {
            editor.replace(field, "ZTUNE_KEEPS_" + variable.name);
        }
    }
    for (const shell::Stage& stage : command.layout.stages) {
        for (std::size_t at = stage.begin; !stage.container && at < stage.end; ++at) {
            overwrite_option(fields, at, stage.end, variable, editor);
        }
    }
    for (const shell::Container& container : command.layout.containers) {
        overwrite_in_container(fields, container, variable.name, variable.value, editor);
    }
}

void edit_script(Slot& slot, const VariableSetting& variable, bool assignments_too) {
    std::optional<shell::Trace> trace;
    try {
        trace = shell::trace_slot(slot);
    } catch (const Error&) {
        if (may_matter(slot, variable)) {
            throw;
        }
        return;
    }
    shell::Editor editor;
    for (const shell::Assignment& assignment : trace->assignments) {
        if (assignments_too && assignment.name == variable.name) {
            overwrite_assignment(assignment, variable, editor);
        }
    }
    for (const shell::Invocation& command : trace->invocations) {
        overwrite_in_command(command, variable, editor);
    }
    const Strings aliases = pass_through_wrappers(slot, *trace, variable, editor);
    editor.apply(slot);
    for (const std::string& alias : aliases) {
        if (std::ranges::count(slot.env, alias, &Slot::Variable::name) == 0) {
            set_variable(slot, {alias, variable.value, variable.tuned});
        }
    }
}

/// The script may make the value a word of a command, as in `--shift $SHIFT`.
VariableSetting spelled_for_script(const Slot& slot, VariableSetting variable) {
    const std::string text = without_negative_exponent(variable.value.text());
    if (text != variable.value.text() && contains(text_of(slot), variable.name)) {
        variable.value = Value::of_plain(text);
    }
    return variable;
}

} // namespace

void set_variable(Slot& slot, const VariableSetting& setting) {
    const VariableSetting variable = spelled_for_script(slot, setting);
    const auto& [name, value, tuned] = variable;
    try {
        if (has(slot.reserved, name)) {
            fail("the job's operator sets that variable itself; set the field that it comes from "
                 "with patch.fields");
        }
        edit_script(slot, variable, true);
    } catch (const Error& error) {
        fail("patch.env cannot set {} in {}: {}", name, slot.label, error.what());
    }
    const Quote quote = shell::quote_of(slot);
    const Slot::Variable wanted{name, quoted(value.text(), quote), value.is_null()};
    if (std::ranges::count(slot.env, name, &Slot::Variable::name) == 0) {
        slot.env.push_back(wanted);
    }
    std::ranges::replace(slot.env, name, wanted, &Slot::Variable::name);
}

void pass_variable(Slot& slot, const VariableSetting& variable) {
    edit_script(slot, variable, false);
}

bool sets_variable(const Slot& slot, const std::string& name) {
    const auto variable = std::ranges::find(slot.env, name, &Slot::Variable::name);
    return variable != slot.env.end() ? !variable->removed : contains(text_of(slot), name + "=");
}

} // namespace ztune
