"""A crash that a container's script hides fails its trial."""

import pytest

from manifests import suspended_job
from namespace import Namespace
from studies import REPORT_BATCH, arguments, log_of, run_study
from ztune_cli import Ztune

# The trainer is killed silently after it has printed a value that would win.
KILLED_IF_LARGE = f'{REPORT_BATCH}; [ "$(option --batch-size "$@")" -le 64 ] || kill -9 $$'
TRAIN = "python train.py --tag $(TAG) --price '$$5'"


@pytest.mark.parametrize("kind, script", [
    ("Job", f"{TRAIN} 2>&1 | tee /tmp/log"),
    ("Job", f"{TRAIN} &\nwait\necho finished"),
    ("PyTorchJob", f"{{ {TRAIN}; }} >/tmp/log 2>&1; cat /tmp/log"),
])
def test_a_hidden_crash_fails_its_trial(
        ztune: Ztune, namespace: Namespace, kind: str, script: str) -> None:
    namespace.create(suspended_job(kind, namespace.template(
        KILLED_IF_LARGE, command=["sh", "-c", script], env=[{"name": "TAG", "value": "first"}])))
    small, large = run_study(ztune, trials=2, parallel=2, confirm=0, objective={
        "regex": "Elapsed time: ([0-9.]+) seconds", "direction": "maximize"})

    assert small["value"] == 32 and "ztune~" not in log_of(ztune, small)
    assert arguments(log_of(ztune, small))[:5] == ["train.py", "--tag", "first", "--price", "$5"]
    assert (large["state"], large["reason"], large["value"]) == ("failed", "exit_code", None)
    assert "train.py was killed by SIGKILL" in large["message"]
    assert "zt_" not in ztune.run("best").stdout
    assert namespace.leftovers() == []
