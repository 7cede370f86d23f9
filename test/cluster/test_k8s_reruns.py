"""A trial runs again, instead of failing, when the cluster or a person ends its job."""

import pytest

from manifests import BASE, KINDS, pytorch_job, suspended_job
from namespace import Namespace, eventually
from studies import REPORT_BATCH, killed_afterwards, log_of, running, write_spec
from ztune_cli import Ztune

# The first attempt waits. On SIGTERM it prints a number and exits with 0.
TRAINER = f"""
trap 'echo "Elapsed time: 1 seconds"; exit 0' TERM
case $(hostname) in *-a1-*) ;; *) hold ;; esac
{REPORT_BATCH}"""


def assert_ran_again(ztune: Ztune, namespace: Namespace) -> None:
    [trial] = ztune.report()["trials"]
    assert [(run["reason"], run["value"]) for run in trial["runs"]] == [("lost", None), (None, 32)]
    assert (trial["value"], trial["log"]) == (32, "outputs/study/trial_0.r0a1.txt")
    assert [job["metadata"]["name"] for job in namespace.submitted()] == [
        run["job"] for run in trial["runs"]]
    assert namespace.leftovers() == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("blow", ["evict", "delete pod", "delete job"])
def test_a_trial_that_is_disrupted_runs_again(
        ztune: Ztune, namespace: Namespace, kind: str, blow: str) -> None:
    namespace.create(suspended_job(kind, namespace.template(TRAINER)))
    with running(ztune, "run", write_spec(ztune)) as errors:
        namespace.await_holding()
        eventually(lambda: ztune.report()["trials"][0]["state"] == "running")
        [pod] = namespace.items("Pod")
        [job] = [one for one in namespace.items(kind) if one["metadata"]["name"] != BASE]
        if blow == "evict":
            namespace.evict(pod["metadata"]["name"])
        else:
            namespace.api.delete(pod if blow == "delete pod" else job)
    assert "trial 0 will run again (retry 1 of 2)" in errors[0]
    assert_ran_again(ztune, namespace)


def test_a_worker_that_was_evicted_while_ztune_was_dead_is_noticed(
        ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(pytorch_job(namespace.template(TRAINER), workers=1, suspend=True))
    with killed_afterwards(ztune, "run", write_spec(ztune)):
        namespace.await_holding(2)
        eventually(lambda: ztune.report()["trials"][0]["state"] == "running")
    worker = namespace.items("Pod")[1]["metadata"]
    namespace.evict(worker["name"])
    eventually(lambda: worker["uid"] not in [p["metadata"]["uid"] for p in namespace.items("Pod")])
    ztune.run("resume")
    assert_ran_again(ztune, namespace)


def test_stop_saves_the_logs_and_removes_only_its_own_studys_jobs(
        ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(
        suspended_job("PyTorchJob", namespace.template(f"echo begun; hold; {REPORT_BATCH}")))
    spec = write_spec(ztune)
    with killed_afterwards(ztune, "run", spec, "--name", "other"):
        namespace.await_holding()
    others = namespace.leftovers()
    with running(ztune, "run", spec, expect=143):
        namespace.await_holding(2)
        ztune.run("stop")

    [trial] = ztune.report()["trials"]
    assert trial["state"] == "cancelled" and "begun" in log_of(ztune, trial)
    assert namespace.leftovers() == others and BASE in namespace.names("PyTorchJob")
