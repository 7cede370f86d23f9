#include "patch/environment.hpp"

#include "patch/container_env.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"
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
bool may_matter(const Slot& slot, const std::string& name) {
    const std::string text = text_of(slot);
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
    VariableEdit(std::string name, Value value)
        : name_(std::move(name)), value_(std::move(value)) {}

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
            if (!stage.container) {
                wrapper(fields, stage);
            }
        }
        for (const shell::Container& container : invocation.layout.containers) {
            overwrite_in_container(fields, container, name_, value_, editor_);
        }
    }

    void apply(Slot& slot) const { editor_.apply(slot); }

private:
    void wrapper(const Fields& fields, const shell::Stage& stage) {
        bool passed = false;
        bool cleared = false;
        for (std::size_t at = stage.begin; at < stage.end; ++at) {
            passed = overwrite(fields, at, stage.end) || passed;
            cleared = cleared || clears(stage, fields[at - 1].text, fields[at].text);
        }
        if (passed || value_.is_null()) {
            return;
        }
        if (cleared) {
            fail("the options of '{0}' clear or set {1} themselves; let it pass through there",
                 stage.name, name_);
        }
        if (is_open_mpi(fields, stage)) {
            editor_.insert_after(fields[stage.begin - 1], {"-x", name_});
        }
    }

    [[nodiscard]] bool clears(const shell::Stage& stage, const std::string& before,
                              const std::string& word) const {
        if (stage.name == "env") {
            return one_of(word,
                          {"-i", "-", "--ignore-environment", "-u" + name_, "--unset=" + name_}) ||
                   (word == name_ && before == "-u");
        }
        return stage.name == "srun" && word.starts_with("--export=") &&
               (contains(word, "=" + name_ + "=") || contains(word, "," + name_ + "=") ||
                (!contains(word, "ALL") && !has(split(word, "=,"), name_)));
    }

    /// Edits `NAME=1`, `--env=NAME=1`, `-x NAME` or `-genv NAME 1`, if that stands at `at`.
    bool overwrite(const Fields& fields, std::size_t at, std::size_t end) {
        const std::string& word = fields[at].text;
        const std::string& before = fields[at - 1].text;
        const bool assigns =
            word.starts_with(name_ + "=") || word.starts_with("--env=" + name_ + "=");
        const bool two_words = word == name_ && one_of(before, {"-genv", "-env"}) && at + 1 < end;
        if (!assigns && !two_words && (word != name_ || before != "-x")) {
            return false;
        }
        if (value_.is_null()) {
            const std::size_t first = listed(before, "-x -e --env -genv -env") ? at - 1 : at;
            for (std::size_t i = first; i <= (two_words ? at + 1 : at); ++i) {
                editor_.erase(fields[i]);
            }
        } else if (assigns) {
            editor_.replace(fields[at], value_.text(), word.find(name_ + "=") + name_.size() + 1);
        } else if (two_words) {
            editor_.replace(fields[at + 1], value_.text());
        }
        return true;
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
    const Quote quote = shell::quote_of(slot);
    const Slot::Variable wanted{name, quoted(value.text(), quote), value.is_null()};
    if (std::ranges::count(slot.env, name, &Slot::Variable::name) == 0) {
        slot.env.push_back(wanted);
    }
    std::ranges::replace(slot.env, name, wanted, &Slot::Variable::name);
}

bool sets_variable(const Slot& slot, const std::string& name) {
    const auto variable = std::ranges::find(slot.env, name, &Slot::Variable::name);
    return variable != slot.env.end() ? !variable->removed : contains(text_of(slot), name + "=");
}

} // namespace ztune
