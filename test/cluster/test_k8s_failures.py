"""Trials that fail, and what is left on the cluster afterwards."""

import pytest

from manifests import KINDS, batch_job, pytorch_job, suspended_job
from namespace import Namespace
from studies import REPORT_BATCH, kubernetes, log_of, run_study, write_spec
from ztune_cli import Ztune

IF_LARGE = '[ "$(option --batch-size "$@")" -le 64 ] ||'


@pytest.mark.parametrize("kind", KINDS)
def test_a_trial_over_its_memory_limit_fails_at_the_first_crash_with_its_log(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    # The runtime misses an out-of-memory kill that comes before it has started to watch for one.
    template = namespace.template(f"""
        {IF_LARGE} {{
          echo allocating | tee -a /shared/attempts
          sleep 2
          exec awk 'BEGIN {{ for (text = "x"; 1; text = text text); }}'
        }}
        {REPORT_BATCH}""", resources={"limits": {"memory": "64Mi"}})
    namespace.create(batch_job(template, restart="OnFailure", suspend=True) if kind == "Job" else
                     pytorch_job(template, suspend=True))
    small, large = run_study(ztune, trials=2, parallel=2)

    assert small["value"] == 32
    assert (large["state"], large["reason"], large["value"]) == ("failed", "oom", None)
    assert len(large["runs"]) == 1
    assert "allocating" in log_of(ztune, large)
    assert (namespace.shared / "attempts").read_text() == "allocating\n"
    assert namespace.leftovers() == []


def test_a_crashed_worker_fails_the_trial_and_the_waiting_master_is_removed(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(
        f'{REPORT_BATCH}; barrier; [ "$RANK" = 0 ] || {{ echo "bad shard" >&2; exit 3; }}; hold')
    namespace.create(pytorch_job(template, workers=1, suspend=True))
    [trial] = run_study(ztune, expect=1)

    assert (trial["reason"], trial["value"]) == ("exit_code", None)
    assert "bad shard" in log_of(ztune, trial, "worker-0")
    assert namespace.leftovers() == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_trial_that_times_out_leaves_no_pod_and_the_base_job_running(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    template = namespace.template("echo started; hold")
    base = namespace.create(batch_job(template) if kind == "Job" else pytorch_job(template))
    namespace.await_holding()
    [before] = namespace.items("Pod")
    [trial] = run_study(ztune, expect=1, timeout="3s")

    assert (trial["state"], trial["reason"]) == ("failed", "timeout")
    assert "started" in log_of(ztune, trial)
    [after], [job] = namespace.items("Pod"), namespace.items(kind)
    assert (after["metadata"]["uid"], after["status"]["phase"]) == (
        before["metadata"]["uid"], "Running")
    assert (job["metadata"]["uid"], job["spec"]) == (base["metadata"]["uid"], base["spec"])


@pytest.mark.parametrize("cleanup, kept", [("always", []), ("on_success", [1]), ("never", [0, 1])])
def test_cleanup_says_which_jobs_stay(
        ztune: Ztune, namespace: Namespace, cleanup: str, kept: list[int]) -> None:
    namespace.create(
        suspended_job("PyTorchJob", namespace.template(f"{IF_LARGE} exit 1; {REPORT_BATCH}")))
    trials = run_study(ztune, trials=2, parallel=2, cleanup=cleanup)

    assert [trial["state"] for trial in trials] == ["complete", "failed"]
    jobs = [trials[number]["job"] for number in kept]
    assert namespace.leftovers() == [
        *(f"Pod/{job}-master-0" for job in jobs), *(f"PyTorchJob/{job}" for job in jobs)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sidecar_that_never_exits_is_named_and_does_not_hold_the_trial(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    template = namespace.template(f"{IF_LARGE} exit 3; {REPORT_BATCH}")
    template["spec"]["containers"].insert(
        0, {"name": "istio-proxy", "image": "busybox:1.35", "command": ["sleep", "3600"]})
    namespace.create(suspended_job(kind, template))
    done = ztune.run("run", write_spec(ztune, job=kubernetes(container="pytorch"), trials=2,
                                       parallel=2, timeout="10s", cleanup="never"))

    small, large = ztune.report()["trials"]
    assert (small["value"], large["reason"]) == (32, "exit_code")
    assert "the sidecar istio-proxy" in done.stderr
    assert namespace.leftovers() == []


def test_a_crash_in_one_pod_of_a_job_is_not_taken_for_the_loss_of_the_other(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template('[ "$JOB_COMPLETION_INDEX" = 0 ] && hold; sleep 2; exit 3')
    namespace.create(batch_job(
        template, suspend=True, parallelism=2, completions=2, completionMode="Indexed"))
    [trial] = run_study(ztune, expect=1)

    assert [run["reason"] for run in trial["runs"]] == ["exit_code"]
    assert "exit code 3" in trial["message"]
