"""Tests jobs that do not start, or that are stopped by their queue or one of their containers."""

from contextlib import ExitStack

import pytest

from manifests import (batch_job, job_set, mpi_job, pytorch_job, renamed, replicated_job, runtime,
                       suspended_job, train_job)
from namespace import Namespace, eventually
from operators.api import Json
from operators.kueue import LABEL, REQUEST
from studies import REPORT_BATCH, log_of, running, write_spec
from ztune_cli import Ztune

WORDS = {"image": "absent:1", "env": 'secret "no-env" not found',
         "volume": 'secret "no-keys" not found', "admission": 'serviceaccount "nobody"',
         "gpus": "Insufficient nvidia.com/gpu", "quota": "exceeded quota: small"}


def helper(name: str, script: str, **fields: object) -> Json:
    return {"name": name, "image": "busybox:1.35", "command": ["sh", "-c", script], **fields}


def job_with_six_faults(namespace: Namespace) -> Json:
    template = namespace.template(
        REPORT_BATCH, image="${{ 'absent:1' if case == 'image' else 'busybox:1.35' }}",
        envFrom=[{"secretRef": {"name": "no-env", "optional": "${{ case != 'env' }}"}}],
        resources={"limits": {
            "nvidia.com/gpu": "${{ 101 if case == 'gpus' else 501 if case == 'quota' else 0 }}"}})
    pod = template["spec"]
    pod["serviceAccountName"] = "${{ 'nobody' if case == 'admission' else 'default' }}"
    pod["volumes"].append({"name": "keys", "secret": {
        "secretName": "no-keys", "optional": "${{ case != 'volume' }}"}})
    pod["containers"][0]["volumeMounts"].append({"name": "keys", "mountPath": "/keys"})
    return suspended_job("Job", template)


def shows_each_cause(namespace: Namespace) -> bool:
    messages = " ".join(event.get("message", "") for event in namespace.items("Event"))
    return all(words in messages for words in WORDS.values())


def other_cases(namespace: Namespace) -> dict[str, tuple[Json, Json, str | None, str]]:
    """Returns cases, each with a job, its patch.fields, its failure reason and expected words."""
    def template(script: str = REPORT_BATCH, **spec: object) -> Json:
        plain = namespace.template(script)
        return {"spec": plain["spec"] | spec}

    def queued(job: Json, queue: str, **labels: str) -> Json:
        job["metadata"]["labels"] = {LABEL + "queue-name": queue, **labels}
        return job

    namespace.create({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue",
                      "metadata": {"name": "open"}})
    node = renamed(template(), "node")
    namespace.create(runtime(replicated_job("node", node, step="trainer"), network="no map"))
    refused = template(priorityClassName="none-such")
    provisioned = template() | {"metadata": {"annotations": {REQUEST: "old"}}}
    shrinkable = queued(batch_job(template(), parallelism=2), "open")
    shrinkable["metadata"]["annotations"] = {LABEL + "job-min-parallelism": "1"}
    tuned = renamed(template(), "node")
    tuned["spec"]["volumes"][0]["configMap"]["items"] = [{"key": "python", "path": "tune"}]
    namespace.create(runtime(replicated_job("node", tuned, step="trainer"))
                     | {"metadata": {"name": "torchtune"}})
    torchtune = train_job(command=["tune", "run"])
    torchtune["spec"]["runtimeRef"]["name"] = "torchtune"
    pod = "/spec/pytorchReplicaSpecs/Master/template"
    # Whether the program starts beside a sidecar that exits at once is a race in the kubelet. So
    # one sidecar waits for the program, and the other never lets it start.
    crash = "echo bad config; exit 1"
    await_program = "until [ -e /shared/holding.$HOSTNAME ]; do sleep 1; done; "
    late_proxy = helper("proxy", await_program + crash, restartPolicy="Always",
                        volumeMounts=[{"name": "shared", "mountPath": "/shared"}])
    unready_proxy = helper("proxy", crash, restartPolicy="Always",
                           startupProbe={"exec": {"command": ["false"]}, "failureThreshold": 100})
    return {
        "hidden-refusal": (pytorch_job(refused), {f"{pod}/spec/restartPolicy": "Never"},
                           "cannot_start", "no PriorityClass"),
        "mpi-refusal": (mpi_job(refused, "v1"), {}, "cannot_start", "no PriorityClass"),
        "no-child-job": (job_set(replicated_job("main", template(hostname="No Name"))), {},
                         "cannot_start", "JobCreationFailed"),
        "no-job-set": (train_job(), {}, "cannot_start", "TrainJobResourcesCreationFailed"),
        "misspelt-queue": (queued(batch_job(template()), "misspelt"), {},
                           "cannot_start", "LocalQueue misspelt doesn't exist"),
        "provisioned": (queued(batch_job(provisioned), "open"), {}, None, ""),
        "shrinkable": (shrinkable, {}, None, ""),
        "torchtune": (torchtune, {}, None, ""),
        "finished-workload": (queued(batch_job(template()), "open"),
                              {"/spec/template/metadata/annotations": {REQUEST: "old"}},
                              "cannot_start", "PodSetUpdate"),
        "out-of-time": (queued(batch_job(template("hold")), "open",
                               **{LABEL + "max-exec-time-seconds": "30"}), {},
                        "timeout", "maximum execution time"),
        "own-deadline": (pytorch_job(template("hold"), activeDeadlineSeconds=5), {},
                         "timeout", "the job's own deadline"),
        "failed-init": (batch_job(template(initContainers=[
            helper("fetch", "echo no such bucket; exit 7")])), {}, "exit_code", "no such bucket"),
        "crashing-sidecar": (batch_job(template("hold", initContainers=[late_proxy])), {},
                             "exit_code", "sidecar proxy"),
        "unready-sidecar": (batch_job(template("hold", initContainers=[unready_proxy])), {},
                            "exit_code", "sidecar proxy"),
    }


@pytest.mark.slow
def test_each_stuck_job_shows_the_servers_reason_and_only_queued_jobs_wait(
        ztune: Ztune, namespace: Namespace) -> None:
    """All the cases run at once, as most take half a minute."""
    namespace.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small"},
                      "spec": {"hard": {"requests.nvidia.com/gpu": "500"}}})
    from_file = {"kubernetes": {"file": "job.yaml"}}
    cases = other_cases(namespace)
    studies = {name: Ztune(ztune.folder / name, ztune.env) for name in cases}
    ztune.write("job.yaml", job_with_six_faults(namespace))
    spec = write_spec(ztune, job=from_file, parameters={"case": list(WORDS)},
                      patch={}, trials=6, parallel=6, start_timeout="90s")
    with ExitStack() as stack:
        errors = stack.enter_context(running(ztune, "run", spec, expect=1))
        # The other studies must not delay these causes until start_timeout has passed.
        eventually(lambda: shows_each_cause(namespace))
        for name, (job, fields, reason, _) in cases.items():
            studies[name].folder.mkdir()
            studies[name].write("job.yaml", job)
            patch = {"command": {"set": {"--batch-size": "${{ batch }}"}}, "fields": fields}
            shared = {"shared": ["output_dir"]} if name == "torchtune" else {}
            spec = write_spec(studies[name], job=from_file, patch=patch, **shared)
            stack.enter_context(running(studies[name], "run", spec, expect=1 if reason else 0))

    for trial in ztune.report()["trials"]:
        case = trial["params"]["case"]
        assert (trial["reason"], len(trial["runs"])) == ("cannot_start", 1)
        assert WORDS[case] in trial["message"]
        assert ("start_timeout" in trial["message"]) == (case in ("gpus", "quota"))
        assert any(f"trial {trial['number']} is waiting" in line and WORDS[case] in line
                   for line in errors[0].splitlines())
    trials = {name: study.report()["trials"][0] for name, study in studies.items()}
    for name, (_, _, reason, words) in cases.items():
        assert (name, [run["reason"] for run in trials[name]["runs"]]) == (name, [reason])
        assert words in (trials[name]["message"] or ""), name
    assert "no such bucket" in log_of(studies["failed-init"], trials["failed-init"])
    assert len(list(studies["shrinkable"].folder.glob("outputs/study/*.txt"))) == 2
    assert "full_finetune_single_device" in log_of(studies["torchtune"], trials["torchtune"])
    [log] = studies["crashing-sidecar"].folder.glob("outputs/study/*.proxy.txt")
    assert log.read_text() == "bad config\n"
    assert log_of(studies["unready-sidecar"], trials["unready-sidecar"]) == "bad config\n"
    checked = studies["misspelt-queue"].run("check", "spec.yaml", expect=2).stderr
    assert "LocalQueue 'misspelt', which does not exist" in checked
    assert namespace.leftovers() == []
