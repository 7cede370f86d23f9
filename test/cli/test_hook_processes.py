"""A hook, and every process that it has started, ends when ztune does."""

import signal

import pytest

from gated import is_alive
from local_specs import local_spec, run_study
from ztune_cli import wait_for

# One child stays in the hook's process group. The other starts a new session and is orphaned.
CHILDREN = """sleep 60 & echo $! >>pids
(env -i setsid sleep 60 & echo $! >>pids)
"""


def with_hook(ztune, script, key="objective", **keys):
    ztune.write("hook.sh", script)
    spec = local_spec("echo value: $X", **keys)
    if key == "objective":
        del spec["objective"]["regex"]
    spec[key]["exec"] = ["sh", "hook.sh"]
    return spec


def assert_all_end(ztune, count):
    pids = (ztune.folder / "pids").read_text().split()
    assert len(pids) == count
    wait_for(lambda: not any(map(is_alive, pids)), 10)


@pytest.mark.parametrize("command, key, number", [
    ("run", "objective", signal.SIGKILL), ("run", "patch", signal.SIGKILL),
    ("check", "patch", signal.SIGTERM)])
def test_a_hook_and_its_children_end_when_ztune_is_killed(ztune, command, key, number):
    script = CHILDREN + "trap '' TERM; echo $$ >>pids; touch ready; exec sleep 60"
    ztune.write("spec.yaml", with_hook(ztune, script, key))
    with ztune.start(command, "spec.yaml") as process:
        wait_for((ztune.folder / "ready").exists)
        process.send_signal(number)
    assert_all_end(ztune, 3)


def test_background_processes_of_a_hook_last_until_the_study_ends(ztune):
    script = f"[ -e pids ] || {{ {CHILDREN} }}; kill -0 $(cat pids) && echo 7"
    report = run_study(ztune, with_hook(ztune, script, trials=2))
    assert [trial["value"] for trial in report["trials"]] == [7, 7]
    assert_all_end(ztune, 2)


def test_the_children_of_a_hook_end_at_its_timeout(ztune):
    script = f"""[ -e pids ] || {{ {CHILDREN} sleep 60; }}
for pid in $(cat pids); do while kill -0 $pid; do sleep 0.01; done; done; echo 7"""
    report = run_study(ztune, with_hook(ztune, script, trials=2, hook_timeout="5s"))
    assert "hook_timeout" in report["trials"][0]["message"]
    assert report["trials"][1]["value"] == 7


def test_the_signal_that_ends_a_hook_is_named(ztune):
    report = run_study(ztune, with_hook(ztune, "kill -SEGV $$"), expect=None)
    assert "ended by signal 11" in report["stderr"]
