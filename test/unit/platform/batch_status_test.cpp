#include "platform/batch/status.hpp"
#include "support/test.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

constexpr const char* start_record = "j claim/start 5 100.5 2 node1\n";

std::string slurm_line(const std::string& state, int status = 0, const std::string& why = "None") {
    return fmt::format("5|j|{}|{}|10:00|4|main|cpu=4,mem=2G,gres/gpu=1|N/A|{}|/w/j/scheduler|\n",
                       state, status, why);
}

std::string pbs_text(const std::string& attributes) {
    return "Job Id: 5.server\n    Job_Name = j\n    " + replace_all(attributes, ";", "\n    ") +
           "\n";
}

std::string end_record(int code, unsigned flags = 0, int seconds = 10) {
    return fmt::format("{}j end {} {} {}.5 7\nj log 7\n", start_record, code, flags, 100 + seconds);
}

JobObservation make_observation(const Scheduler& scheduler, const std::string& listing,
                                const std::string& files) {
    JobObservation observation;
    observation.records = parse_records("111.0\nj exists\n" + files)["j"];
    observation.queried = true;
    observation.entry =
        select_entry(scheduler.parse_queue({{}, 0, listing}).value_or(std::vector<QueueEntry>{}),
                     observation.records);
    observation.resources.time = 10min;
    return observation;
}

std::string outcome(const Scheduler& scheduler, const JobObservation& observation) {
    const JobStatus status = derive_status(scheduler, observation);
    if (status.phase != JobStatus::Phase::ended) {
        return status.phase == JobStatus::Phase::queued ? "queued" : "running";
    }
    return std::string(status.failure ? name_of(status.failure->reason) : "success");
}

std::string outcome(const Scheduler& scheduler, const std::string& listing,
                    const std::string& files, Duration finished_for = {}) {
    JobObservation observation = make_observation(scheduler, listing, files);
    observation.finished_for = finished_for;
    return outcome(scheduler, observation);
}

TEST_CASE("each final Slurm state maps to a failure reason") {
    CHECK(outcome(slurm_scheduler(), slurm_line("COMPLETED"), end_record(0)) == "success");
    CHECK(outcome(slurm_scheduler(), slurm_line("FAILED", 768), end_record(3)) == "exit_code");
    for (const auto& [state, reason] : Cases{{"TIMEOUT", "timeout"},
                                             {"OUT_OF_MEMORY", "oom"},
                                             {"CANCELLED", "lost"},
                                             {"NODE_FAIL", "lost"},
                                             {"PREEMPTED", "lost"},
                                             {"RUNNING", "running"},
                                             {"COMPLETING", "running"}}) {
        CHECK(outcome(slurm_scheduler(), slurm_line(state), end_record(0)) == reason);
    }
    CHECK(outcome(slurm_scheduler(), slurm_line("PENDING", 0, "QOSMaxJobsPerUserLimit"), "") ==
          "queued");
    CHECK(outcome(slurm_scheduler(), slurm_line("PENDING", 0, "QOSMaxGRESPerJob"), "") ==
          "cannot_start");
    CHECK(outcome(slurm_scheduler(), slurm_line("FAILED", 53), "j claim/sealed\n") ==
          "cannot_start");
}

TEST_CASE("each final PBS state maps to a failure reason") {
    const std::string notes = "j notes\n";
    const auto finished = [](int status) {
        return pbs_text(fmt::format("job_state = F;Exit_status = {}", status));
    };
    CHECK(outcome(pbs_scheduler(), finished(0), end_record(0)) == "success");
    CHECK(outcome(pbs_scheduler(), finished(3), end_record(3)) == "exit_code");
    CHECK(outcome(pbs_scheduler(), finished(-29), start_record) == "timeout");
    CHECK(outcome(pbs_scheduler(), finished(-27), start_record) == "oom");
    CHECK(outcome(pbs_scheduler(), finished(-4), start_record) == "lost");
    CHECK(outcome(pbs_scheduler(), finished(271), start_record + notes) == "lost");
    CHECK(outcome(pbs_scheduler(), finished(271), start_record) ==
          "running"); // Its output file will give the reason.
    CHECK(outcome(pbs_scheduler(), finished(271),
                  start_record +
                      std::string("j notes =>> PBS: job killed: mem 9 exceeded limit 8\n")) ==
          "oom");
    CHECK(outcome(pbs_scheduler(), pbs_text("job_state = Q;comment = Can Nev\n\ter Run: no"), "") ==
          "queued");
}

TEST_CASE("Slurm's exit codes are read in the old form and the new") {
    for (const auto& [text, code] : std::map<std::string, std::optional<int>>{
             {"0", 0}, {"768", 3}, {"9", {}}, {"0:0", 0}, {"3:0", 3}, {"0:9", {}}}) {
        const std::string line = replace_all(slurm_line("FAILED", 77), "77", text);
        CAPTURE(text);
        CHECK(
            make_observation(slurm_scheduler(), line, "").entry.value_or(QueueEntry{}).exit_code ==
            code);
    }
}

TEST_CASE("an expedited job is queued, and a revoked one is judged by its folder") {
    const auto phase_of = [](const std::string& state) {
        return make_observation(slurm_scheduler(), slurm_line(state), "")
            .entry.value_or(QueueEntry{})
            .phase;
    };
    CHECK(phase_of("EXPEDITING") == QueueEntry::Phase::queued);
    CHECK(outcome(slurm_scheduler(), slurm_line("REVOKED"), "") == "queued");
    CHECK(outcome(slurm_scheduler(), slurm_line("REVOKED"), start_record) == "running");
    CHECK(outcome(slurm_scheduler(), slurm_line("REVOKED"), end_record(0)) == "success");
    CHECK(outcome(slurm_scheduler(), slurm_line("REVOKED") + slurm_line("NODE_FAIL"),
                  end_record(0)) == "lost");
}

TEST_CASE("a message from PBS's cgroups hook means that a failed job ran out of memory") {
    const std::string notes = "j notes Cgroup mem limit exceeded: oom-kill:constraint=MEMCG\n";
    CHECK(outcome(pbs_scheduler(), "", end_record(137) + notes) == "oom");
    CHECK(outcome(pbs_scheduler(), "", end_record(0) + notes) == "success");
    const std::string diagnosis = R"(resources_used.diag_messages = '{"n1":"Cgroup mem limit )"
                                  R"(exceeded"}';job_state = F;Exit_status = )";
    CHECK(outcome(pbs_scheduler(), pbs_text(diagnosis + "137"), end_record(137)) == "oom");
    CHECK(outcome(pbs_scheduler(), pbs_text(diagnosis + "0"), end_record(0)) == "success");
}

TEST_CASE("a job that left no end record ended when PBS says, or at its last heartbeat") {
    const std::string files = "j claim/start 5 100.5 0 node1 7.0\nj claim/heartbeat 105.5 12.0\n";
    const std::string deleted =
        pbs_text("job_state = F;mtime = Thu Jan  1 00:01:48 1970;substate = 91;Exit_status = 265");
    CHECK(outcome(pbs_scheduler(), deleted, files) == "lost");
    CHECK(derive_status(pbs_scheduler(), make_observation(pbs_scheduler(), deleted, files))
              .finished == Time(108s));
    JobObservation forgotten = make_observation(pbs_scheduler(), "", files);
    forgotten.finished_for = 271s;
    CHECK(outcome(pbs_scheduler(), forgotten) == "running"); // Its heartbeat is recent.
    forgotten.records.now += 271s;
    CHECK(derive_status(pbs_scheduler(), forgotten).finished == Time(105'500ms));
}

TEST_CASE("a cancelled job is gone only once its scheduler and its folder agree") {
    const auto gone = [](const std::string& listing, const std::string& files) {
        return is_gone(
            slurm_scheduler().parse_queue({{}, 0, listing}).value_or(std::vector<QueueEntry>{}),
            make_observation(slurm_scheduler(), listing, files).records);
    };
    const std::string alive = "j claim/start 5 100.5 0 node1 7.0\nj claim/heartbeat 110.5 17.0\n";
    CHECK(gone(slurm_line("CANCELLED"), alive));
    CHECK(gone("", end_record(143)));
    CHECK(gone("", "j claim/start 5 50.5 0 node1 7.0\n"));
    CHECK_FALSE(gone("", alive));
    CHECK_FALSE(gone(slurm_line("REVOKED"), alive));
    CHECK_FALSE(gone(slurm_line("COMPLETING"), end_record(143)));
    CHECK_FALSE(gone(slurm_line("PENDING"), "j claim/sealed\n"));
}

TEST_CASE("lines inside a variable's value are not parsed as qstat attributes") {
    Random random(3, 0);
    const Strings pieces{"\n",
                         "\n\t",
                         "\nJob Id: 6.server\n    Job_Name = j",
                         "\n    job_state = F",
                         "\n    Exit_status = 0",
                         "\n    Variable_List = A=1",
                         "\nqstat: End of File",
                         "\\,PBS_O_QUEUE=q",
                         "\\\\",
                         "x"};
    for (int round = 0; round < 500; ++round) {
        const std::string record =
            pbs_text("job_state = F") +
            "    Variable_List = PBS_O_HOME=/h,A=" + random_text(random, pieces, 8) +
            ",\n\tPBS_O_QUEUE=q\n    Exit_status = 3\n\n";
        CAPTURE(record);
        const auto jobs = pbs_scheduler().parse_queue(
            {{}, 153, record + record + "qstat: Unknown Job Id 4.server\n"});
        REQUIRE(jobs.value_or(std::vector<QueueEntry>{}).size() == 2);
        for (const QueueEntry& job : jobs.value_or(std::vector<QueueEntry>{})) {
            CHECK((job.id == "5.server" && job.exit_code == 3));
        }
    }
}

TEST_CASE("an id keeps the cluster that sbatch names") {
    CHECK(slurm_scheduler().parse_ids("sbatch: note\n5;b\n6\n7;$(x)\n") ==
          Strings{"5;b", "6", "7"});
    const std::string line = replace_all(slurm_line("RUNNING"), "5|j", "5;b|j");
    CHECK(make_observation(slurm_scheduler(), line, start_record).entry.value_or(QueueEntry{}).id ==
          "5;b");
}

TEST_CASE("a forgotten job is judged by its folder") {
    CHECK(outcome(slurm_scheduler(), "", end_record(0)) == "success");
    CHECK(outcome(slurm_scheduler(), "", end_record(1)) == "exit_code");
    CHECK(outcome(slurm_scheduler(), "",
                  end_record(0, JobRecords::End::terminated) + "j notes\n") == "lost");
    CHECK(outcome(slurm_scheduler(), "", end_record(0, JobRecords::End::terminated, 600)) ==
          "timeout");
    CHECK(outcome(slurm_scheduler(), "",
                  end_record(0) + "j notes CANCELLED AT 1 DUE TO TIME LIMIT ***\n") == "timeout");
    CHECK(outcome(slurm_scheduler(), "", "j claim/sealed\n") == "lost");
    CHECK(outcome(slurm_scheduler(), "", end_record(0) + "j claim/requeued\n") == "lost");
}

TEST_CASE("a job that was cut short fails even if Slurm reports success") {
    const std::string completed = slurm_line("COMPLETED");
    CHECK(outcome(slurm_scheduler(), replace_all(completed, "N/A", "2026-01-05T09:00:00"),
                  end_record(0)) == "lost");
    CHECK(outcome(slurm_scheduler(), "", end_record(0, JobRecords::End::preempted)) == "lost");
    CHECK(outcome(slurm_scheduler(), completed, end_record(0, JobRecords::End::log_changed)) ==
          "lost");
    const auto with_notice = [&](const std::string& option, unsigned flags, int seconds) {
        JobObservation observation =
            make_observation(slurm_scheduler(), completed, end_record(0, flags, seconds));
        observation.signal_lead_time = slurm_scheduler().signal_lead_time(
            JobOptions(SchedulerKind::slurm, Json::object({{"options", Strings{option}}})));
        return outcome(slurm_scheduler(), observation);
    };
    CHECK(with_notice("--signal=USR1@100", 0, 450) == "timeout");
    CHECK(with_notice("--signal=USR1@100", 0, 430) == "success");
    CHECK(with_notice("--signal=B:USR1@590", 0, 10) == "success");
    CHECK(with_notice("--signal=B:USR1@590", JobRecords::End::signalled, 10) == "timeout");
    CHECK(with_notice("--nice", JobRecords::End::signalled, 590) == "success");
}

TEST_CASE("late files are waited for, but not for ever") {
    const std::string short_log = end_record(0) + "j log 3\n";
    CHECK(outcome(slurm_scheduler(), slurm_line("COMPLETED"), start_record, 269s) == "running");
    CHECK(outcome(slurm_scheduler(), slurm_line("COMPLETED"), start_record, 271s) == "lost");
    CHECK(outcome(slurm_scheduler(), slurm_line("COMPLETED"), short_log, 269s) == "running");
    CHECK(outcome(slurm_scheduler(), slurm_line("FAILED", 256), end_record(1) + "j log 3\n") ==
          "running");
    JobObservation observation =
        make_observation(slurm_scheduler(), slurm_line("COMPLETED"), short_log);
    observation.finished_for = 271s;
    CHECK(derive_status(slurm_scheduler(), observation).logs_missing);
}

TEST_CASE("a job is requeued only if it was queued after it had started") {
    JobObservation observation =
        make_observation(slurm_scheduler(), slurm_line("PENDING"), start_record);
    CHECK(outcome(slurm_scheduler(), observation) == "running");
    observation.had_started = true;
    CHECK(outcome(slurm_scheduler(), observation) == "running"); // the listing may be from a cache
    observation.records.now += 30s;
    CHECK(outcome(slurm_scheduler(), observation) == "lost");
}

TEST_CASE("of two jobs with one name, the one that claimed the folder is selected") {
    const std::string twin = replace_all(slurm_line("FAILED", 256), "5|j", "6|j");
    CHECK(outcome(slurm_scheduler(), twin + slurm_line("RUNNING"), start_record) == "running");
    CHECK(outcome(slurm_scheduler(), slurm_line("PENDING") + twin, "") == "queued");
}

TEST_CASE("a job that was renamed is still known") {
    const std::string line = replace_all(slurm_line("RUNNING"), "5|j", "5|renamed");
    CHECK(
        make_observation(slurm_scheduler(), line, start_record).entry.value_or(QueueEntry{}).name ==
        "j");
}

TEST_CASE("a failed query is not mistaken for an empty queue") {
    CHECK_FALSE(slurm_scheduler().parse_queue({{}, 1, "slurm_load_jobs error: Socket timed out"}));
    CHECK_FALSE(pbs_scheduler().parse_queue(
        {{}, 1, "Connection refused\nqstat: cannot connect to server"}));
    CHECK_FALSE(
        pbs_scheduler().parse_queue({{}, 1, "qstat: Unknown Job Id 4.s\nqstat: End of File"}));
    CHECK_FALSE(pbs_scheduler().parse_queue({{}, 0, "<Data><Job></Job></Data>\n"}));
    CHECK(pbs_scheduler().parse_queue({{}, 153, "qstat: Unknown Job Id 4.s\n"}));
}

TEST_CASE("scheduler errors are classified by their messages") {
    using enum Fault::Kind;
    const std::string policy = "sbatch: error: Job violates accounting/QOS policy";
    CHECK(slurm_scheduler().classify_error("sbatch: error: QOSMaxSubmitJobPerUserLimit\n" +
                                           policy) == over_quota);
    CHECK(slurm_scheduler().classify_error("sbatch: error: QOSMaxWallDurationPerJobLimit\n" +
                                           policy) == rejected);
    CHECK(slurm_scheduler().classify_error("Socket timed out on send/recv operation") == transient);
    CHECK(slurm_scheduler().classify_error("Invalid partition name specified") == rejected);
    CHECK(pbs_scheduler().classify_error("qsub: would exceed complex's per-user limit") ==
          over_quota);
    CHECK(pbs_scheduler().classify_error(
              "qsub: Job violates queue and/or server resource limits") == rejected);
    CHECK(slurm_scheduler().classify_error(
              "Required partition not available (inactive or drain)") == over_quota);
    CHECK(pbs_scheduler().classify_error("qsub: Queue is not enabled") == over_quota);
    CHECK(pbs_scheduler().classify_error("qsub: would exceed queue generic's per-user limit") ==
          over_quota);
    CHECK(pbs_scheduler().classify_error("qsub: Unknown resource Resource_List.nosuch") ==
          rejected);
    CHECK(pbs_scheduler().classify_error("Couldn't connect to cluster: pbs01") == unreachable);
    CHECK(pbs_scheduler().classify_error("Failed to recv data from background qsub") == transient);
}

TEST_CASE("damaged output never makes a job succeed without a clean end record") {
    Random random(5, 0);
    const Strings pieces{"\n",    "|",    " ",   "0", "-", "9999999999999999999",
                         "1e999", "\n\t", " = ", "j"};
    int successes = 0;
    for (int round = 0; round < 3000; ++round) {
        const Scheduler& scheduler = round % 2 == 0 ? slurm_scheduler() : pbs_scheduler();
        const std::string listing = mutated(
            random,
            round % 2 == 0 ? slurm_line("COMPLETED") : pbs_text("job_state = F;Exit_status = 0"),
            pieces);
        const std::string files = mutated(random, end_record(0, round % 3 == 0 ? 1 : 0), pieces);
        const JobObservation observation = make_observation(scheduler, listing, files);
        if (outcome(scheduler, observation) == "success") {
            ++successes;
            const auto end = observation.records.end.value_or(JobRecords::End{1, 1, {}, 0});
            CAPTURE(listing, files);
            CHECK((end.exit_code == 0 && !end.was_disrupted() &&
                   end.log_size <= observation.records.log_size));
        }
    }
    CHECK(successes > 100);
}

} // namespace
} // namespace ztune::batch
