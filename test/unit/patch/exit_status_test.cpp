#include "patch/exit_status.hpp"

#include "patch/shell/trace.hpp"
#include "platform/local/format.hpp"
#include "support/test.hpp"

namespace ztune {
namespace {

struct CaptureResult {
    std::string script;
    bool known = false;
};

CaptureResult capture_script(const std::string& script,
                             std::function<void(const Json&)> check = {}) {
    const Patch patch;
    Json job = Json::object({{"command", script}});
    const bool known =
        capture_exit_status(local::LocalFormat(), {&patch, "job", std::move(check)}, job);
    return {job["command"].text(), known};
}

} // namespace

TEST_CASE("exit status: a job that hides no failure is not edited") {
    for (const std::string script : {
             "python train.py",
             "cd src; export A=1\npython train.py >log 2>&1 # the end",
             "exec python train.py",
             "python train.py && echo done",
             "cat data | python train.py",
             "set -e\npython train.py\necho done",
             "set -euo pipefail; python train.py | tee log; echo done",
             "set -o pipefail; python train.py | tee log",
             "set -e; for seed in 1 2; do python train.py --seed $seed; done; echo done",
             "bash -ec 'python train.py; echo done'",
             "python train.py || exit 1; echo done",
             "python train.py || { echo failed; exit 1; }; echo done",
             "python train.py; exit $?",
             "python train.py; status=$?; rm -rf tmp; exit $status",
             "python train.py & wait $!",
             "python train.py & pid=$!; trap 'kill $pid' TERM; wait $pid",
             "trap 'rm -rf tmp' EXIT; python train.py",
             "main() { python train.py; }; main",
             "if [ -f a ]; then python train.py --resume; else python train.py; fi",
             "srun bash -c 'torchrun train.py'",
             "python a.py || python b.py",
             "python download.py || true; python train.py",
             "if python -c 'import apex'; then A=1; fi; python train.py",
             "N=$(python gpus.py); python model.py",
             "python train.py --help | head -1; python train.py",
             "python server.py & python client.py",
         }) {
        CAPTURE(script);
        const CaptureResult result = capture_script(script);
        CHECK(result.script == script);
        CHECK(result.known);
    }
}

TEST_CASE("exit status: the command that holds a parameter's template is watched") {
    const Patch patch;
    const auto is_edited = [&](const std::string& value) {
        const auto job_with = [](const std::string& text) {
            return Json::object(
                {{"command", "python data.py && python model.py " + text + " || :"}});
        };
        const Json base = job_with(value);
        Json job = job_with("3");
        capture_exit_status(local::LocalFormat(), {&patch, "job", {}, &base}, job);
        return contains(job["command"].text(), "ztune model.py") &&
               !contains(job["command"].text(), "ztune data.py");
    };
    CHECK(is_edited("${{ depth }}"));
    CHECK_FALSE(is_edited("${{ trial.number }}"));
}

TEST_CASE("exit status: the status is unknown for a program that may hide a crash itself") {
    for (const std::string script :
         {"bash run.sh", "./train | tee log", "docker run image --lr 1", "source run.sh", "echo '",
          "python train.py | head -3", "python train.py & sleep 9; kill $!"}) {
        CAPTURE(script);
        CHECK_FALSE(capture_script(script).known);
    }
}

TEST_CASE("exit status: inserted code keeps the script's line count and its leading comments") {
    const std::string header = "#!/bin/bash\n#SBATCH --time=5\n\n";
    const std::string script = header + "exec 2>errors\npython train.py \\\n  --lr 1 | tee log\n";
    const CaptureResult result = capture_script(script);
    CHECK(result.known);
    CHECK(result.script.size() > script.size());
    CHECK(result.script.starts_with(header));
    CHECK(std::ranges::count(result.script, '\n') == std::ranges::count(script, '\n'));
}

TEST_CASE("exit status: inserted code is shortened or left out where a command must be short") {
    const std::string script = "python train.py | tee log";
    const auto at_most = [](std::size_t length) {
        return [length](const Json& job) {
            if (job["command"].text().size() > length) {
                fail("too long");
            }
        };
    };
    const CaptureResult brief = capture_script(script, at_most(256));
    CHECK((brief.known && brief.script != script));
    const CaptureResult none = capture_script(script, at_most(script.size()));
    CHECK((!none.known && none.script == script));
}

TEST_CASE("exit status: any script that parses still parses with the inserted code") {
    const Strings pieces{"python train.py",
                         " | tee a",
                         " || ",
                         " && ",
                         "; ",
                         "\n",
                         " & ",
                         "wait",
                         "( ",
                         " )",
                         "{ ",
                         "; }",
                         "'",
                         "\"",
                         "bash -c ",
                         "eval ",
                         "$(",
                         "f() ",
                         "f",
                         "$A",
                         "A=",
                         " 2>&1",
                         "exec ",
                         "until ",
                         "do ",
                         "; done ",
                         "! ",
                         "`"};
    Random random(16, 0);
    int edited = 0;
    for (int i = 0; i < 3000; ++i) {
        const std::string script =
            random_text(random, pieces, 3) + "python train.py " + random_text(random, pieces, 5);
        CAPTURE(script);
        ProcessSpec process;
        process.is_script = true;
        process.command = {capture_script(script).script};
        if (process.command[0] != script) {
            ++edited;
            REQUIRE(error_of([&] { shell::trace_process(process); }).empty());
        }
    }
    CHECK(edited > 50);
}

} // namespace ztune
