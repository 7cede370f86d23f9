#include "patch/patch.hpp"
#include "platform/batch/format.hpp"
#include "platform/batch/platform.hpp"
#include "support/test.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

Json make_job(const std::string& script, const Strings& options = {}, const Strings& args = {}) {
    return Json::object(
        {{"script", script}, {"args", args}, {"options", options}, {"env", Json::object()}});
}

Json patched(SchedulerKind kind, const Json& job, const std::string& value,
             const Patch& patch = {}) {
    Scope scope;
    scope.set("v", Value::from_text(value));
    return apply_patch(patch, BatchFormat(kind), job, true, scope).job;
}

TEST_CASE("directives end at the first command") {
    const std::string script = "#!/bin/bash -l\n# a job\n#SBATCH -J 'a b' # name\n\n"
                               "#SBATCH --time=5\nmodule load x\n#SBATCH --time=9\n";
    const ScriptHeader header = parse_header(SchedulerKind::slurm, script);
    CHECK(header.interpreter == Strings{"/bin/bash", "-l"});
    REQUIRE(header.directives.size() == 2);
    CHECK(header.directives[0].words == Strings{"-J", "a b"});
    CHECK(script.substr(header.end).starts_with("module load"));
    CHECK(parse_header(SchedulerKind::pbs, ": ${A:=1}\n  #PBS -q fast\nls\n#PBS -N x")
              .directives.size() == 1);
}

TEST_CASE("variables go below the last directive") {
    Json job = make_job("#!/bin/sh\n#PBS -N x\n: ${A:=1}\n#PBS -j oe\nrun");
    job.member("env") = Json::object({{"A", "it's 1,2"}, {"B", false}});
    CHECK(script_text(SchedulerKind::pbs, job) == "#!/bin/sh\n#PBS -N x\n: ${A:=1}\n#PBS -j oe\n"
                                                  "export A='it'\\''s 1,2'\nunset B\nrun\n");
}

TEST_CASE("variables reach srun whatever --export says") {
    for (const auto& [option, line] : Cases{{"ALL", ""},
                                            {"ALL,B=2", ""},
                                            {"NONE", "export SLURM_EXPORT_ENV=A\n"},
                                            {"A=1,B", "export SLURM_EXPORT_ENV=B,A\n"},
                                            {"ALL,A=1", "export SLURM_EXPORT_ENV=ALL\n"}}) {
        CHECK(slurm_scheduler().export_to_steps_script(
                  JobOptions(SchedulerKind::slurm, make_job("", {"--export", option})), {"A"}) ==
              line);
    }
}

TEST_CASE("any value stays one word of a directive and of the options") {
    Random random(7, 0);
    const Strings pieces{"a", " ", "\t", "'", "\"", "\\", "#", "$x", "-t", "é", "=", "007"};
    for (int round = 0; round < 300; ++round) {
        const SchedulerKind kind = round % 2 == 0 ? SchedulerKind::slurm : SchedulerKind::pbs;
        const std::string value = random_text(random, pieces, 6);
        const std::string prefix = kind == SchedulerKind::slurm ? "#SBATCH" : "#PBS";
        CAPTURE(value, prefix);
        const Json job = patched(
            kind, make_job(prefix + " -A \"x${{ v }}\" -q  q\nrun\n", {"--note=${{ v }}"}), value);
        CHECK(parse_header(kind, job["script"].text()).directives.at(0).words ==
              Strings{"-A", "x" + value, "-q", "q"});
        CHECK(job["options"].texts() == Strings{"--note=" + value});
    }
    check_contains(error_of([] {
                       patched(SchedulerKind::slurm, make_job("#SBATCH -A ${{ v }}\nrun\n"),
                               "a\nrm x");
                   }),
                   "line end");
}

TEST_CASE("a command rule follows the script's arguments") {
    Patch patch;
    patch.command.emplace_back().set.push_back({"--lr", {Template::parse("${{ v }}")}});
    const std::string script = "#SBATCH -c 2\npython train.py \"$@\"\n";
    const Json job =
        patched(SchedulerKind::slurm, make_job(script, {}, {"--lr", "1"}), "0.5", patch);
    CHECK(job["args"].texts() == Strings{"--lr", "0.5"});
    CHECK(job["script"].text() == script);
}

TEST_CASE("time limits are read in each spelling") {
    const auto limit = [](SchedulerKind kind, const std::string& line,
                          const Strings& options = {}) {
        return scheduler_of(kind)
            .time_limit(JobOptions(kind, make_job(line, options)))
            .value_or(0s);
    };
    CHECK(limit(SchedulerKind::slurm, "#SBATCH -t 90") == 90min);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH -t1:30") == 2min);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH --time 24:00:00") == 24h);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH --time=2-1") == 49h);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH --time=1-0:30") == 24h + 30min);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH --time=1-00:01:00") == 24h + 1min);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH --time=UNLIMITED --time-min=5") == 0s);
    CHECK(limit(SchedulerKind::slurm, "#SBATCH -t 90", {"--time=5"}) == 5min);
    CHECK(limit(SchedulerKind::pbs, "#PBS -l select=1:ncpus=2,walltime=1:30") == 90s);
    CHECK(limit(SchedulerKind::pbs, "#PBS -lwalltime=100:00:00\n#PBS -l soft_walltime=5") == 100h);
}

TEST_CASE("a PBS job records the GPUs that it asks for") {
    for (const auto& [request, gpus] : Cases{{"select=2:ncpus=8:ngpus=4+ngpus=1:mem=1gb", "9"},
                                             {"select=1:ncpus=8", "0"},
                                             {"nodes=2:ppn=4:ngpus=2", "4"},
                                             {"walltime=1:00,ngpus=3", "3"}}) {
        check_contains(pbs_scheduler().supervisor_setup_script(
                           JobOptions(SchedulerKind::pbs, make_job("#PBS -l " + request)), {}),
                       "zt_gpus=" + gpus + "\n");
    }
}

TEST_CASE("a job that cannot run as one trial is refused") {
    for (const auto& [script, cause] : Cases{{"#SBATCH --array=1-4\nrun", "array"},
                                             {"#SBATCH hetjob\nrun", "heterogeneous"},
                                             {"#SBATCH --wait\nrun", "--wait"},
                                             {"#PBS -J 1-4\nrun", "array"},
                                             {"#PBS -W block=true\nrun", "block"},
                                             {"#PBS -l a=1,\\\nb=2", "next line"},
                                             {"#!/usr/bin/env tcsh\nrun", "tcsh"},
                                             {" \n", "empty"}}) {
        const SchedulerKind kind =
            script.starts_with("#PBS") ? SchedulerKind::pbs : SchedulerKind::slurm;
        const Json job = make_job(script);
        check_contains(error_of([&] { check_job(kind, job); }), cause);
    }
}

TEST_CASE("a script that is not UTF-8 is accepted only if no command changes") {
    CHECK(job_from_script({}, "\xEF\xBB\xBF#!/bin/sh\r\n# caf\xE9\r\nrun\r\n")["script"].text() ==
          "#!/bin/sh\n# caf\uFFFD\nrun\n");
    check_contains(error_of([] { job_from_script({}, "#!/bin/sh\ncd caf\xE9\n"); }),
                   "line 2 is not UTF-8");
}

TEST_CASE("a damaged header keeps its directives once variables are added") {
    Random random(11, 0);
    const Strings pieces{"\n", "#SBATCH ", "#PBS ", "#!", "'", "\\", ":", " ", "-t", "-", "9", "x"};
    int accepted = 0;
    for (int round = 0; round < 2000; ++round) {
        const SchedulerKind kind = round % 2 == 0 ? SchedulerKind::slurm : SchedulerKind::pbs;
        Json job = make_job(
            mutated(random, "#!/bin/sh\n#SBATCH -t 1-2:3\n#PBS -l walltime=1:2\nrun\n", pieces));
        job.member("env").member("A") = "1";
        if (!error_of([&] { check_job(kind, job); }).empty()) {
            continue;
        }
        ++accepted;
        CAPTURE(job["script"].text());
        const ScriptHeader before = parse_header(kind, job["script"].text());
        const ScriptHeader after = parse_header(kind, script_text(kind, job));
        CHECK(std::ranges::equal(before.directives, after.directives, {}, &Directive::words,
                                 &Directive::words));
        CHECK(scheduler_of(kind).time_limit(JobOptions(kind, job)).value_or(1s) > 0s);
    }
    CHECK(accepted > 1000);
}

} // namespace
} // namespace ztune::batch
