#include "patch/environment.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

/// Wrappers take their variables in any order.
Strings sorted_words(const ProcessSpec& process) {
    Strings words = split(process.command.at(0), " ,");
    for (const ProcessSpec::EnvVar& variable : process.env) {
        words.push_back(fmt::format("{}={}{}", variable.name, variable.text.value_or(""),
                                    variable.removed ? " removed" : ""));
    }
    std::ranges::sort(words);
    return words;
}

} // namespace

TEST_CASE("setting many variables together gives the same job as setting them one by one") {
    const Strings commands{"export V1=1 V2=2 ; ",
                           "V3=$(V4=1 ./size) ; ",
                           "unset V5 V6 ; ",
                           "V7=1 V8=1 ./t ; ",
                           "docker run -e V1=1 -eV2=1 image ./t ; ",
                           "srun --export NONE ./t ; ",
                           "srun --export V9=1,A ./t ; ",
                           "sudo apptainer exec --env V3=1,V4=2 image ./t ; ",
                           "singularity exec image ./t ; ",
                           "mpirun -x V5=1 ./t ; ",
                           "env -i -u V6 ./t ; ",
                           "V0=nice ; $V0 ./t ; "};
    Random random(3, 0);
    for (int round = 0; round < 60; ++round) {
        ProcessSpec together;
        together.is_script = true;
        together.command = {random_text(random, commands, 3) + "true"};
        std::vector<EnvSetting> variables;
        for (int i = 0; i < 12; ++i) {
            const Value value = random.below(5) == 0 ? Value() : Value::from_integer(5);
            variables.push_back({fmt::format("V{}", i), value, true});
        }
        if (round % 2 == 0) {
            variables[0].value = Value::from_text("sudo");
        }
        CAPTURE(together.command[0]);
        ProcessSpec singly = together;
        for (const EnvSetting& variable : variables) {
            set_variable(singly, variable);
        }
        set_variables(together, variables);
        CHECK(sorted_words(together) == sorted_words(singly));
    }
}

TEST_CASE("the error names the one variable of many that cannot be set") {
    ProcessSpec process;
    process.is_script = true;
    process.command = {"for V7 in 1 2; do ./t; done"};
    std::vector<EnvSetting> variables(12, {"", Value::from_integer(5), true});
    for (int i = 0; EnvSetting& variable : variables) {
        variable.name = fmt::format("V{}", i++);
    }
    check_contains(error_of([&] { set_variables(process, variables); }), "cannot set V7");
}
