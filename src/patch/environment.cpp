#include "patch/environment.hpp"

#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

using shell::Field;
using shell::Fields;
using shell::Quote;

/// A script that has no bearing on the variable need not even be readable.
bool may_matter(const Slot& slot, const std::string& name) {
    const std::string text = join(slot.command, " ") + " " + join(slot.args, " ");
    return contains(text, name) || contains(text, "mpirun") || contains(text, "orterun");
}

bool is_open_mpi(const Fields& fields, const shell::Stage& stage) {
    const auto options = std::span(fields).subspan(stage.begin, stage.end - stage.begin);
    return one_of(stage.name, {"mpirun", "orterun"}) &&
           std::ranges::none_of(options, [](const Field& field) {
               return listed(field.text, "-genv -genvall -genvlist -env -envall -ppn -hosts");
           });
}

class VariableEdit {
public:
    VariableEdit(const std::string& name, const Value& value) : name_(name), value_(value) {}

    void assignment(const shell::Assignment& found) {
        if (found.name != name_) {
            return;
        }
        if (!found.word) {
            fail("the script computes {} itself, in a loop, an array, arithmetic or a read, and "
                 "would overwrite it; change the script, or tune another variable",
                 name_);
        }
        if (!value_.is_null()) {
            editor_.rewrite(*found.word, name_ + "=" + quoted(value_.text(), Quote::bare));
        } else if (found.command) {
            editor_.rewrite(*found.command, "unset " + name_);
        } else {
            editor_.erase(*found.word);
        }
    }

    void command(const shell::Invocation& invocation) {
        const Fields& fields = invocation.fields;
        for (const Field& field : fields) {
            if (fields[0].text == "unset" && field.text == name_ && !value_.is_null()) {
                editor_.replace(field, "ZTUNE_KEEPS_" + name_);
            }
        }
        for (const shell::Stage& stage : invocation.layout.stages) {
            wrapper(fields, stage);
        }
    }

    void apply(Slot& slot) const { editor_.apply(slot); }

private:
    /// `env NAME=1`, `mpirun -x NAME=1`, `mpirun -genv NAME 1` and the like.
    void wrapper(const Fields& fields, const shell::Stage& stage) {
        bool passed = false;
        bool cleared = false;
        for (std::size_t at = stage.begin; at < stage.end; ++at) {
            const Field& field = fields[at];
            const std::string& before = fields[at - 1].text;
            const bool assigns = field.text.starts_with(name_ + "=");
            const bool names = field.text == name_;
            const bool two_words = names && one_of(before, {"-genv", "-env"}) && at + 1 < stage.end;
            passed = passed || assigns || (names && before == "-x");
            cleared = cleared || one_of(field.text, {"-i", "--ignore-environment"}) ||
                      (names && before == "-u") || field.text == "--unset=" + name_;
            if (!value_.is_null() && (assigns || two_words)) {
                editor_.replace(fields[two_words ? at + 1 : at], value_.text(),
                                two_words ? 0 : name_.size() + 1);
            } else if (value_.is_null() && (assigns || two_words || (names && before == "-x"))) {
                const bool after_option = listed(before, "-x -e --env -genv -env");
                for (std::size_t i = after_option ? at - 1 : at; i <= at + (two_words ? 1 : 0);
                     ++i) {
                    editor_.erase(fields[i]);
                }
            }
        }
        if (passed || value_.is_null()) {
            return;
        }
        if (stage.name == "env" && cleared) {
            fail("the command's own 'env' clears {}; give it there as {}=...", name_, name_);
        }
        if (is_open_mpi(fields, stage)) {
            editor_.insert_after(fields[stage.begin - 1], {"-x", name_});
        }
    }

    std::string name_;
    Value value_;
    shell::Editor editor_;
};

void edit_script(Slot& slot, const std::string& name, const Value& value) {
    std::optional<shell::Trace> trace;
    try {
        trace = shell::trace_slot(slot);
    } catch (const Error&) {
        if (may_matter(slot, name)) {
            throw;
        }
        return;
    }
    VariableEdit edit(name, value);
    for (const shell::Assignment& assignment : trace->assignments) {
        edit.assignment(assignment);
    }
    for (const shell::Invocation& invocation : trace->invocations) {
        edit.command(invocation);
    }
    edit.apply(slot);
}

} // namespace

void set_variable(Slot& slot, const std::string& name, const Value& value) {
    try {
        if (has(slot.reserved, name)) {
            fail("the job's operator sets that variable itself; set the field that it comes from "
                 "with patch.fields");
        }
        edit_script(slot, name, value);
    } catch (const Error& error) {
        fail("patch.env cannot set {} in {}: {}", name, slot.label, error.what());
    }
    const Quote quote = slot.expands_dollars ? Quote::dollars : Quote::verbatim;
    const Slot::Variable wanted{name, quoted(value.text(), quote), value.is_null()};
    if (std::ranges::count(slot.env, name, &Slot::Variable::name) == 0) {
        slot.env.push_back(wanted);
    }
    std::ranges::replace(slot.env, name, wanted, &Slot::Variable::name);
}

} // namespace ztune
