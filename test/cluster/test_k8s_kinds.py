"""TFJob, both MPIJobs, JobSet and TrainJob: each is found, cloned, patched, judged and removed."""

from datetime import datetime, timezone

import pytest

from manifests import (BASE, job_set, mpi_job, renamed, replicated_job, runtime, tf_job,
                       train_job)
from namespace import Namespace, eventually
from operators.api import Json
from studies import (REPORT_BATCH, arguments, killed_afterwards, kubernetes, log_of, run_study,
                     running, write_spec)
from ztune_cli import Ztune

CRASH_AT_128 = '[ "$(option --batch-size "$@")" = 32 ] || { echo too big; exit 3; }'
# The time that ztune allows ranks that still run after their job has succeeded.
GRACE_SECONDS = 15


def write_pair_spec(ztune: Ztune, **changes: object) -> str:
    patch = {"env": {"BATCH": "${{ batch }}"}, "command": {"set": {"--batch-size": "${{ batch }}"}}}
    return write_spec(ztune, **{"trials": 2, "parallel": 2, "patch": patch, **changes})


def good_and_bad(ztune: Ztune, namespace: Namespace, **changes: object) -> Json:
    """Runs one trial that succeeds and one whose program crashes, and returns the first."""
    with running(ztune, "run", write_pair_spec(ztune, **changes)) as errors:
        eventually(lambda: len(namespace.submitted()) == 2)
        eventually(lambda: ztune.report()["trials"][0]["state"] not in ("queued", "running"))
        concluded = datetime.now(timezone.utc)
    good, bad = ztune.report()["trials"]
    assert (good["value"], len(good["runs"])) == (32, 1)
    assert (concluded - datetime.fromisoformat(good["finished"])).total_seconds() < GRACE_SECONDS
    assert (bad["reason"], len(bad["runs"])) == ("exit_code", 1)
    assert "exit code 3" in bad["message"] and "too big" in bad["message"]
    assert "warning" not in errors[0].lower()
    return dict(good)


@pytest.mark.realtime
def test_a_tfjob_ends_with_its_chief_and_does_not_wait_for_its_parameter_server(
        ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(tf_job(namespace.template(f"""
case $(hostname) in *-ps-0) hold ;; esac
{CRASH_AT_128}; echo "BATCH=$BATCH"; {REPORT_BATCH}"""), PS=1, Chief=1))
    good = good_and_bad(ztune, namespace)
    assert good["pod"] == f"{good['job']}-chief-0" and "BATCH=32" in log_of(ztune, good)
    assert namespace.leftovers() == []


@pytest.mark.parametrize("version", ["v1", "v2beta1"])
@pytest.mark.realtime
def test_an_mpijob_is_its_launcher(ztune: Ztune, namespace: Namespace, version: str) -> None:
    # As mpirun does, the launcher ends only once it has reached its worker.
    template = namespace.template(f"""
until [ -e "/shared/up.$BATCH" ]; do sleep 0.2; done
sleep 2; {CRASH_AT_128}; {REPORT_BATCH}""")
    job = mpi_job(template, version)
    job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["lifecycle"] = {
        "postStart": {"exec": {"command": ["sh", "-c", 'touch "/shared/up.$BATCH"']}}}
    namespace.create(job)
    good = good_and_bad(ztune, namespace, job=kubernetes(kind="MPIJob", logs="last"))
    assert good["pod"].startswith(f"{good['job']}-launcher")
    for sent in namespace.submitted():
        assert sent["apiVersion"] == f"kubeflow.org/{version}"
        [worker] = sent["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"]
        assert "command" not in worker
    assert namespace.leftovers() == []


def test_a_worker_that_the_mpi_operator_lets_crash_fails_the_trial(
        ztune: Ztune, namespace: Namespace) -> None:
    job = mpi_job(namespace.template("hold"), "v2beta1")
    job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["command"] = [
        "sh", "-c", "echo no host keys; exit 4"]
    namespace.create(job)
    [trial] = run_study(ztune, expect=1, cleanup="never")
    assert trial["reason"] == "exit_code" and "no host keys" in trial["message"]
    assert namespace.leftovers() == []


@pytest.mark.realtime
def test_a_jobset_from_a_file_fails_at_its_first_crash_and_is_read_in_rank_order(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(f"{CRASH_AT_128}; {REPORT_BATCH}")
    ztune.write("job.yaml", job_set(
        replicated_job("workers", template, replicas=2), failurePolicy={"maxRestarts": 3},
        ttlSecondsAfterFinished=0, network={"subdomain": BASE}))
    good = good_and_bad(ztune, namespace, job={"kubernetes": {"file": "job.yaml", "logs": "last"}})
    assert good["pod"].startswith(f"{good['job']}-workers-1-0-")
    assert namespace.leftovers() == []


def test_a_jobset_says_why_its_job_cannot_make_pods(ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(REPORT_BATCH)
    template["spec"]["serviceAccountName"] = "nobody"
    namespace.create(job_set(replicated_job("workers", template)))
    [trial] = run_study(ztune, expect=1, start_timeout="8s")
    assert trial["reason"] == "cannot_start" and 'serviceaccount "nobody"' in trial["message"]


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.realtime
def test_a_trainjob_takes_its_runtimes_command_and_is_stopped_at_its_first_crash(
        ztune: Ztune, namespace: Namespace, watched: bool) -> None:
    # Only the last rank prints, and only its first run crashes.
    template = namespace.template(f"""
[ "$PET_NODE_RANK" = 1 ] || exit 0
mkdir "/shared/ran.$BATCH" || hold
{CRASH_AT_128}; until [ -e /shared/go ]; do sleep 0.2; done; {REPORT_BATCH}""")
    download = renamed(template, "dataset-initializer", command=["echo", "Elapsed time: 7 seconds"])
    namespace.create(runtime(
        replicated_job("dataset-initializer", download, step="dataset-initializer"),
        replicated_job("node", renamed(template, "node", args=["--batch-size", "1"]),
                       step="trainer",
                       dependsOn=[{"name": "dataset-initializer", "status": "Complete"}])))
    namespace.create(train_job(numNodes=2))
    eventually(lambda: namespace.names("JobSet") == [BASE])
    if not watched:
        with killed_afterwards(ztune, "run", write_pair_spec(ztune, cleanup="never")):
            eventually(lambda: len(namespace.submitted()) == 2)
        eventually(lambda: any(
            each["restartCount"] for pod in namespace.items("Pod")
            for each in pod["status"].get("containerStatuses", [])))
    (namespace.shared / "go").touch()
    good = good_and_bad(ztune, namespace, cleanup="never")

    assert good["pod"].startswith(f"{good['job']}-node-0-1-")
    assert arguments(log_of(ztune, good)) == ["train.py", "--batch-size", "32"]
    kept = namespace.leftovers()
    assert len([name for name in kept if name.startswith("Pod/")]) == 3
    assert [name for name in kept if good["job"] not in name] == []


@pytest.mark.realtime
def test_a_trainjob_on_an_mpi_runtime_that_cannot_be_read_needs_a_command_of_its_own(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(f"{CRASH_AT_128}; {REPORT_BATCH}")
    kind = "ClusterTrainingRuntime"
    namespace.api.create(runtime(
        replicated_job("node", renamed(template, "node", command=["sleep", "365d"])),
        replicated_job("launcher", renamed(template, "node"), step="trainer",
                       dependsOn=[{"name": "node", "status": "Ready"}]),
        kind=kind, policy={"mpi": {"runLauncherAsNode": True}},
        successPolicy={"operator": "All", "targetReplicatedJobs": ["launcher"]}))
    from_file = {"kubernetes": {"file": "job.yaml"}}

    ztune.write("job.yaml", train_job(kind, numNodes=2))
    errors = ztune.run("run", write_spec(ztune, job=from_file), expect=2).stderr
    assert "runtime 'stock' may have a command, but could not be read" in errors

    ztune.write("job.yaml", train_job(kind, numNodes=2, command=["python", "train.py"]))
    good = good_and_bad(ztune, namespace, job=from_file)
    assert good["pod"].startswith(f"{good['job']}-launcher-0-0-")
    assert namespace.names("Pod") == []


def test_a_trainjob_whose_runtime_does_not_exist_is_refused(
        ztune: Ztune, namespace: Namespace) -> None:
    ztune.write("job.yaml", train_job())
    spec = write_spec(ztune, job={"kubernetes": {"file": "job.yaml"}})
    assert "TrainingRuntime 'stock' does not exist" in ztune.run("run", spec, expect=2).stderr
