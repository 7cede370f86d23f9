"""Runs complete studies of a job on the cluster."""

import pytest

from manifests import BASE, KINDS, batch_job, pytorch_job, suspended_job
from namespace import Namespace, eventually
from operators.api import Json
from studies import FIRST_SPEC, REPORT_BATCH, arguments, kubernetes, log_of, run_study
from testbed import Server
from ztune_cli import Ztune

TRAINER = """
echo "threads: $OMP_NUM_THREADS"
awk -v rate="$(option --learning-rate "$@")" -v batch="$(option --batch-size "$@")" \\
  -v threads="$OMP_NUM_THREADS" \\
  'BEGIN { printf "Elapsed time: %.6f seconds\\n", 640 / (batch ? batch : 8) + 8 / threads + rate }'
"""


def training_template(namespace: Namespace) -> Json:
    return namespace.template(
        TRAINER, args=["--learning-rate", "0.5", "--epochs", "3"],
        env=[{"name": "OMP_NUM_THREADS", "value": "16"}])


def check_first_spec(
        ztune: Ztune, namespace: Namespace, base: Json, pods: list[str | None]) -> None:
    """Runs the twenty trials against a base job that has finished."""
    eventually(lambda: {pod["status"]["phase"] for pod in namespace.items("Pod")} == {"Succeeded"})
    base, base_pods = namespace.read(base), namespace.names("Pod")
    ztune.run("run", ztune.write("spec.yaml", FIRST_SPEC).name)

    assert namespace.names(base["kind"]) == [BASE]
    assert namespace.names("Pod") == base_pods
    assert namespace.read(base) == base

    report = ztune.report()
    trials = report["trials"]
    assert [trial["state"] for trial in trials] == ["complete"] * 20
    # The job has no noise, so one repeat of the leader and one of the baseline confirm the gain.
    repeats = [trials[number]["runs"][1] for number in (report["best"]["number"], 0)]
    assert [job["metadata"]["name"] for job in namespace.submitted()] == [
        run["job"] for run in trials + repeats]
    assert [trial["log"] for trial in trials] == [
        f"outputs/resnet-speed/trial_{number}.txt" for number in range(20)]
    assert len(list((ztune.folder / "outputs/resnet-speed").glob("*.txt"))) == 22 * len(pods)
    for trial in trials:
        rate, batch, threads = (
            trial["params"][name] for name in ("learning_rate", "batch_size", "omp_num_threads"))
        assert trial["value"] == pytest.approx(640 / batch + 8 / threads + rate, abs=1e-6)
        for pod in pods:
            log = log_of(ztune, trial, pod)
            words = arguments(log)
            assert float(words.pop(2)) == rate
            assert words == [
                "train.py", "--learning-rate", "--epochs", "3", "--batch-size", str(batch)]
            assert f"threads: {threads}\n" in log
    assert report["baseline"]["params"] == {
        "learning_rate": 0.001, "batch_size": 32, "omp_num_threads": 2}
    assert report["best"]["value"] == min(trial["value"] for trial in trials)
    assert report["improvement"] > 0


@pytest.mark.long
def test_twenty_trials_of_a_pytorchjob_reach_every_pod_and_leave_nothing(
        ztune: Ztune, namespace: Namespace) -> None:
    base = namespace.create(pytorch_job(training_template(namespace), workers=2))
    namespace.await_condition(base, "Succeeded")
    check_first_spec(ztune, namespace, base, ["master-0", "worker-0", "worker-1"])


@pytest.mark.slow
def test_twenty_trials_of_a_batch_job_reach_its_pod_and_leave_nothing(
        ztune: Ztune, namespace: Namespace) -> None:
    base = namespace.create(batch_job(training_template(namespace)))
    namespace.await_condition(base, "Complete")
    check_first_spec(ztune, namespace, base, [None])


@pytest.mark.parametrize("kind", KINDS)
def test_a_base_job_can_be_a_file_with_templates(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    template = namespace.template(
        REPORT_BATCH, args=["--batch-size", "${{ batch * 2 }}", "--out=/runs/${{ trial.name }}"])
    ztune.write("job.yaml", suspended_job(kind, template))
    trials = run_study(ztune, job={"kubernetes": {"file": "job.yaml"}}, trials=2, parallel=2,
                       patch={"env": {"TRIAL": "${{ trial.number }}"}})

    assert [trial["value"] for trial in trials] == [64, 256]
    for trial in trials:
        assert arguments(log_of(ztune, trial))[-1] == f"--out=/runs/{trial['job']}"
    assert namespace.names(kind) == namespace.names("Pod") == []


def test_a_kubeconfig_with_certificates_works_in_a_named_namespace(
        ztune: Ztune, namespace: Namespace, server: Server) -> None:
    namespace.create(suspended_job("Job", namespace.template(REPORT_BATCH)))
    [trial] = run_study(ztune, job=kubernetes(
        kubeconfig=str(server.state / "admin.kubeconfig"), namespace=namespace.name))

    assert trial["value"] == 32
    assert namespace.submitted() == [], "the token in KUBECONFIG was used instead"
