"""Tests what a trial's job keeps from the base job, and how it is named."""

import re

import pytest

from manifests import KINDS, batch_job, pytorch_job, suspended_job
from namespace import Namespace
from studies import REPORT_BATCH, log_of, run_study
from ztune_cli import Ztune

DNS_1035_LABEL = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
OWN_LABELS = {"app.kubernetes.io/managed-by", "ztune/study", "ztune/trial"}


def test_long_and_invalid_names_give_valid_names_for_twelve_workers(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(f"barrier; {REPORT_BATCH}")
    namespace.create(pytorch_job(template, name="j" * 60, workers=12, suspend=True))
    [trial] = run_study(
        ztune, name="7B_run.v2" + "-long" * 12, job={"kubernetes": {"name": "j" * 60}})

    assert trial["value"] == 32
    assert DNS_1035_LABEL.fullmatch(f"{trial['job']}-worker-11")
    assert "Elapsed time" in log_of(ztune, trial, "worker-11")


def test_studies_that_share_a_long_prefix_get_different_job_names(
        ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(suspended_job("Job", namespace.template(REPORT_BATCH)))
    [first], [second] = (run_study(ztune, name="a" * 70 + end, cleanup="never") for end in "12")

    assert first["job"] != second["job"]
    assert first["value"] == second["value"] == 32


def test_a_job_read_from_the_server_is_sent_without_its_generated_selector_and_labels(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(REPORT_BATCH) | {"metadata": {"labels": {"team": "vision"}}}
    base = namespace.create(batch_job(template, suspend=True))
    assert len(base["spec"]["template"]["metadata"]["labels"]) == 5
    [trial] = run_study(ztune)

    [sent] = namespace.submitted()
    assert trial["value"] == 32
    assert "selector" not in sent["spec"]
    assert sent["spec"]["template"]["metadata"]["labels"].keys() == OWN_LABELS | {"team"}
    assert sent["metadata"]["labels"].keys() == OWN_LABELS | {"ztune/origin", "team"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_trial_drops_gitops_marks_keeps_its_queue_and_is_labelled_as_ztunes(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    base = suspended_job(kind, namespace.template(REPORT_BATCH))
    base["metadata"] |= {
        "labels": {"app.kubernetes.io/instance": "prod", "kueue.x-k8s.io/queue-name": "gpu"},
        "annotations": {"argocd.argoproj.io/sync-wave": "1", "owner": "vision"}}
    namespace.create(base)
    run_study(ztune, cleanup="never")

    [sent], [pod] = namespace.submitted(), namespace.items("Pod")
    assert sent["metadata"]["labels"].keys() == OWN_LABELS | {
        "ztune/origin", "kueue.x-k8s.io/queue-name"}
    assert sent["metadata"]["annotations"]["owner"] == "vision"
    assert "argocd.argoproj.io/sync-wave" not in sent["metadata"]["annotations"]
    for labels in (sent["metadata"]["labels"], pod["metadata"]["labels"]):
        assert labels.items() >= {
            "app.kubernetes.io/managed-by": "ztune", "ztune/trial": "0",
            "ztune/study": sent["metadata"]["labels"]["ztune/study"]}.items()


@pytest.mark.parametrize("kind", KINDS)
def test_a_base_job_that_cleans_up_at_once_does_not_cost_a_trial_its_log(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    template = namespace.template(REPORT_BATCH)
    namespace.create(
        batch_job(template, suspend=True, ttlSecondsAfterFinished=0) if kind == "Job" else
        pytorch_job(template, suspend=True, ttlSecondsAfterFinished=0, cleanPodPolicy="All"))
    [trial] = run_study(ztune)

    [sent] = namespace.submitted()
    policy = sent["spec"].get("runPolicy", sent["spec"])
    assert trial["value"] == 32
    assert "ttlSecondsAfterFinished" not in policy
    assert policy.get("cleanPodPolicy", "None") == "None"


def test_an_elastic_trial_has_a_fixed_size_no_restarts_and_its_own_rendezvous(
        ztune: Ztune, namespace: Namespace) -> None:
    base = pytorch_job(
        namespace.template(f"env; {REPORT_BATCH}"), master=False, workers=2, suspend=True)
    base["spec"]["elasticPolicy"] = {
        "minReplicas": 1, "maxReplicas": 4, "maxRestarts": 100, "rdzvId": "base"}
    namespace.create(base)
    trials = run_study(ztune, trials=2, parallel=2)

    assert [trial["value"] for trial in trials] == [32, 128]
    meetings = {"base"}
    for trial in trials:
        for pod in ("worker-0", "worker-1"):
            variables = dict(re.findall(r"^(PET_\w+)=(.*)$", log_of(ztune, trial, pod), re.M))
            assert (variables["PET_NNODES"], variables["PET_MAX_RESTARTS"]) == ("2:2", "0")
            meetings.add(variables["PET_RDZV_ID"])
    assert len(meetings) == 3
