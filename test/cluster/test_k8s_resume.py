"""A study resumes after ztune is killed."""

from subprocess import TimeoutExpired

import pytest

from manifests import BASE, KINDS, pytorch_job, suspended_job
from namespace import PATIENCE_SECONDS, Namespace, eventually
from studies import REPORT_BATCH, killed_afterwards, log_of, write_spec
from ztune_cli import Ztune


def test_resume_counts_the_trial_that_was_running_and_submits_no_second_job(
        ztune: Ztune, namespace: Namespace) -> None:
    script = f'[ "$(option --batch-size "$@")" = 32 ] || hold; {REPORT_BATCH}'
    namespace.create(pytorch_job(namespace.template(script), workers=2, suspend=True))
    batch = {"type": "int", "low": 1, "high": 1000, "default": 32}
    with killed_afterwards(ztune, "run", write_spec(ztune, parameters={"batch": batch}, trials=3)):
        namespace.await_holding(3)
    interrupted = namespace.submitted()[1]["metadata"]["name"]

    with ztune.start("resume", "--db", "study.db") as resumed:
        # This is long enough for ztune to find the job still running.
        with pytest.raises(TimeoutExpired):
            resumed.wait(2)
        namespace.release()
        try:
            errors = resumed.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            resumed.kill()
    assert resumed.returncode == 0, errors

    trials = ztune.report()["trials"]
    assert [trial["value"] for trial in trials] == [trial["params"]["batch"] for trial in trials]
    assert [job["metadata"]["name"] for job in namespace.submitted()] == [
        trials[0]["job"], interrupted, trials[2]["job"]]
    assert trials[1]["job"] == interrupted
    for pod in ("master-0", "worker-0", "worker-1"):
        assert log_of(ztune, trials[1], pod).count("argument: train.py") == 1
    assert namespace.leftovers() == []


@pytest.mark.parametrize("kind", KINDS)
def test_resume_counts_a_trial_that_finished_meanwhile_even_with_the_base_job_gone(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    base = namespace.create(suspended_job(kind, namespace.template(f"hold; {REPORT_BATCH}")))
    with killed_afterwards(ztune, "run", write_spec(ztune, trials=2)):
        namespace.await_holding()
    namespace.api.delete(base)
    [job] = namespace.items(kind)
    namespace.release()
    namespace.await_condition(job, "Complete" if kind == "Job" else "Succeeded")
    ztune.run("resume", "--db", "study.db")

    assert [trial["value"] for trial in ztune.report()["trials"]] == [32, 128]
    assert len(namespace.submitted()) == 2
    assert namespace.leftovers() == []


def test_a_log_that_vanished_unread_is_lost_rather_than_unmatched(
        ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(suspended_job("PyTorchJob", namespace.template(f"hold; {REPORT_BATCH}")))
    patch = {"command": {"set": {"--batch-size": "${{ batch }}"}},
             "fields": {"/spec/runPolicy/cleanPodPolicy": "All"}}
    with killed_afterwards(ztune, "run", write_spec(ztune, patch=patch, retries=0)):
        namespace.await_holding()
    namespace.release()
    eventually(lambda: not namespace.names("Pod"))
    ztune.run("resume", expect=1)

    [trial] = ztune.report()["trials"]
    assert (trial["state"], trial["reason"], trial["value"]) == ("failed", "lost", None)
    assert namespace.names("PyTorchJob") == [BASE]
