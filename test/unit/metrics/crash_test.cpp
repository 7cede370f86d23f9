#include "metrics/evaluate_run.hpp"

#include "support/test.hpp"

namespace ztune {
namespace {

/// Returns the result of a job that succeeded with this log.
RunResult evaluate_log(const std::string& log, bool exit_status_known = false) {
    static const Spec spec =
        spec_from("job: {local: {command: 'x ${{ v }}'}}\nparameters: {v: [1]}\n"
                  "objective: {regex: 'loss: {number}', direction: minimize}");
    LogReader reader(spec);
    reader.feed(log);
    JobOutcome job;
    job.exit_status_known = exit_status_known;
    return evaluate_run(spec, {}, job, {reader.finish()});
}

std::string traceback(const std::string& error, const std::string& label = "") {
    return fmt::format("{0}Traceback (most recent call last):\n"
                       "{0}  File \"train.py\", line 3, in <module>\n{0}    main()\n{0}{1}\n",
                       label, error);
}

} // namespace

TEST_CASE(
    "crash: a log that ends with a crash message fails the run, unless the exit status is known") {
    for (const std::string& ending : Strings{
             traceback("ValueError: bad shape"),
             traceback("torch.distributed.DistBackendError: NCCL error", "[rank1]: "),
             traceback("AssertionError", " 0: "),
             traceback("ValueError: x") + "Exception ignored in: <f>\n" + traceback("OSError: y"),
             "Killed\n",
             "Segmentation fault (core dumped)\n",
             "run.sh: line 4:  4711 Killed                  python train.py\n",
             "run.sh: line 4: 4711 Aborted                 (core dumped) ./train\n",
             "terminate called after throwing an instance of 'std::bad_alloc'\n",
             "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n====\n",
             "srun: error: node7: task 0: Exited with exit code 1\n",
             "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.\n",
             "mpirun noticed that process rank 1 with PID 0 on node a exited on signal 9\n",
             "Error in fit(): bad\nExecution halted\n",
             "ERROR: LoadError: DomainError\n",
             "thread 'main' panicked at src/main.rs:2:5:\n",
         }) {
        CAPTURE(ending);
        const std::string log = "loss: 1\n" + ending + "done\n";
        CHECK(evaluate_log(log).failure.value_or(Failure{FailureReason::lost, ""}).reason ==
              FailureReason::exit_code);
        CHECK(evaluate_log(log, true).value == 1);
        CHECK(evaluate_log(log + "loss: 2\n").value == 2);
    }
}

TEST_CASE("crash: messages that healthy programs print do not fail the run") {
    for (const std::string& ending : Strings{
             "Exception ignored in: <function A.__del__>\n" + traceback("AttributeError: x"),
             "Exception ignored in atexit callback: <f>\n" + traceback("KeyError: x") +
                 "\nDuring handling of the above exception, another exception occurred:\n\n" +
                 traceback("OSError: y"),
             "Exception in thread Thread-3:\n" + traceback("ConnectionResetError: x"),
             "--- Logging error ---\n" + traceback("ValueError: closed file"),
             replace_all(traceback("RuntimeError: CUDA out of memory"), "<module>", "evaluate"),
             traceback("KeyboardInterrupt"),
             traceback("BrokenPipeError: [Errno 32] Broken pipe"),
             "[rank0]:[W NCCL.cpp:1168] Warning: process group has NOT been destroyed\n",
             "node:12:34 [0] NCCL INFO comm 0x55 rank 0 - Abort COMPLETE\n",
             "CUDA out of memory, so the batch is halved\n",
             "Killed 3 idle workers\n",
             "run.sh: line 9: 4711 Killed                  nvidia-smi -l 1\n",
             "run.sh: line 9: 4711 Terminated              python server.py\n",
         }) {
        CAPTURE(ending);
        CHECK(evaluate_log("loss: 1\n" + ending).value == 1);
    }
}

TEST_CASE("crash: a reported failure fails the run unless the same program is retried") {
    const std::string failed = "loss: 1\n~ztune~ a.py failed with exit status one three nine\n";
    check_contains(evaluate_log(failed, true).failure.value_or(Failure{}).message,
                   "a.py was killed by SIGSEGV");
    CHECK(evaluate_log(failed + "~ztune~ b.py is tried again\nloss: 2\n", true).failure);
    const RunResult retried = evaluate_log(failed + "~ztune~ a.py is tried again\nloss: 2\n", true);
    CHECK(retried.value == 2);
    CHECK(has_caveat(retried.caveats, Caveat::Kind::restarted));
}

TEST_CASE("crash: the size of a log's chunks does not change what is found") {
    const Strings pieces{"~ztune~ a failed with exit status two\n",
                         "~ztune~ a is tried again\n",
                         "~ztune~ b failed\n",
                         "~",
                         "~ztu",
                         "~ztune~ ",
                         "\n",
                         "Killed\n",
                         "é",
                         std::string(170, 'x'),
                         "Traceback (most recent call last):\n",
                         "E: x\n"};
    Random random(16, 0);
    for (int i = 0; i < 2000; ++i) {
        const std::string log = random_text(random, pieces, 10);
        CAPTURE(log);
        LogTail whole;
        whole.feed(log);
        LogTail cut;
        for (std::size_t at = 0, size = 0; at < log.size(); at += size) {
            size = 1 + random.below(random.below(2) == 0 ? 5 : 300);
            cut.feed(std::string_view(log).substr(at, size));
        }
        REQUIRE(cut.crash().reported == whole.crash().reported);
        REQUIRE(cut.crash().retried == whole.crash().retried);
        REQUIRE(cut.last_line() == whole.last_line());
    }
}

} // namespace ztune
