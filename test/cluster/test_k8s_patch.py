"""A trial's values reach the program unchanged."""

import pytest

from manifests import pytorch_job, suspended_job
from namespace import Namespace
from studies import REPORT_BATCH, arguments, kubernetes, log_of, run_study
from ztune_cli import Ztune

AWKWARD = """$(HOME) $$ $$(HOME) $HOME  it's "quoted" `id` \\ * ; #"""


@pytest.mark.parametrize("command", [
    ["python", "train.py", "--home", "$(HOME)", "--note", "old"],
    ["sh", "-c", "cd /tmp && python train.py --home $(HOME) --note old | cat # trains"],
], ids=["argument list", "shell script"])
def test_an_awkward_value_arrives_intact_by_env_and_as_one_word(
        ztune: Ztune, namespace: Namespace, command: list[str]) -> None:
    # Kubernetes expands only the variables that the container declares.
    template = namespace.template(
        'printf "note: %s\\n" "$NOTE"; echo "Elapsed time: 1 seconds"',
        command=command, env=[{"name": "HOME", "value": "/home/trainer"}])
    namespace.create(suspended_job("PyTorchJob", template))
    [trial] = run_study(
        ztune, parameters={"note": [AWKWARD]},
        patch={"env": {"NOTE": "${{ note }}"},
               "command": {"set": {"--note": "${{ note }}", "--added": "${{ note }}"}}})

    log = log_of(ztune, trial)
    assert arguments(log) == [
        "train.py", "--home", "/home/trainer", "--note", AWKWARD, "--added", AWKWARD]
    assert f"note: {AWKWARD}\n" in log


def test_env_values_are_sent_as_text_and_a_patched_count_as_a_number(
        ztune: Ztune, namespace: Namespace) -> None:
    from_secret = {"name": "THREADS", "valueFrom": {"secretKeyRef": {"name": "gone", "key": "n"}}}
    template = namespace.template(
        'barrier; echo "Elapsed time: $THREADS seconds, fused $FUSED, of $WORLD_SIZE"',
        env=[from_secret])
    namespace.create(pytorch_job(template, workers=1, suspend=True))
    [trial] = run_study(
        ztune,
        parameters={"threads": [8], "fused": {"type": "bool", "default": True}, "workers": [2]},
        patch={"env": {"THREADS": "${{ threads }}", "FUSED": "${{ fused }}"},
               "fields": {"/spec/pytorchReplicaSpecs/Worker/replicas": "${{ workers }}"}})

    [sent] = namespace.submitted()
    replicas = sent["spec"]["pytorchReplicaSpecs"]
    assert replicas["Worker"]["replicas"] == 2
    for replica in replicas.values():
        env = replica["template"]["spec"]["containers"][0]["env"]
        assert {"name": "THREADS", "value": "8"} in env
        assert {"name": "FUSED", "value": "true"} in env
    assert "8 seconds, fused true, of 3" in log_of(ztune, trial, "worker-1")


def test_fields_make_missing_parents_and_null_removes(ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template('echo "Elapsed time: 1 seconds"')
    template["spec"]["nodeSelector"] = {"pool": "none-such"}
    namespace.create(suspended_job("Job", template))
    run_study(ztune, cleanup="never", patch={"fields": {
        "/spec/template/spec/nodeSelector": None,
        "/spec/template/metadata/annotations/example.com~1batch": "size-${{ batch }}",
        "/spec/template/spec/containers/0/resources/limits/memory": "${{ batch * 2 }}Mi"}})

    [pod] = namespace.items("Pod")
    assert "nodeSelector" not in pod["spec"]
    assert pod["metadata"]["annotations"]["example.com/batch"] == "size-32"
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"memory": "64Mi"}


def test_only_the_named_container_is_patched_and_read(ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(REPORT_BATCH, name="trainer")
    other = {"name": "other", "image": "busybox:1.35",
             "command": ["echo", "Elapsed time: 1 seconds"]}
    template["spec"]["containers"].insert(0, other)
    namespace.create(suspended_job("Job", template))
    [trial] = run_study(ztune, job=kubernetes(container="trainer"))

    [sent] = namespace.submitted()
    assert trial["value"] == 32
    assert sent["spec"]["template"]["spec"]["containers"][0]["command"] == other["command"]
    assert "args" not in sent["spec"]["template"]["spec"]["containers"][0]
