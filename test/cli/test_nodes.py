"""Tests that each job's node is recorded, and that the report finds node effects."""

import shutil
import socket

import pytest

from fake_kubernetes import FakeKubernetes
from fake_studies import SPEC
from job_histories import set_run, slow_down
from local_specs import local_spec, run_study
from ztune_cli import Ztune

BOWL = local_spec(
    "awk 'BEGIN { srand(${{ trial.number }} + 1); print \"value:\", "
    "(2 + (${{ x }} / 500 - 1) ^ 2 + ${{ y }}) * (0.96 + 0.08 * rand()) }'",
    parameters={"x": {"type": "int", "low": 1, "high": 1000},
                "y": {"type": "float", "low": 0, "high": 1}},
    trials=36, sampler="sobol", seed=1)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bowl")
    return folder, run_study(Ztune(folder), BOWL)


@pytest.fixture
def study(ztune, finished):
    shutil.copytree(finished[0], ztune.folder, dirs_exist_ok=True)
    return finished[1]


def test_a_local_study_records_its_host_and_has_no_warning(study):
    assert {trial["node"] for trial in study["trials"]} == {socket.gethostname()}
    assert study["node_effects"] == []
    assert "node" not in study["stdout"]


def test_a_kubernetes_study_records_its_pods_node(ztune):
    with FakeKubernetes().serving() as server:
        ztune.write("config", server.kubeconfig())
        report = run_study(ztune, SPEC)
    assert [trial["node"] for trial in report["trials"]] == ["gpu-1"] * 2


def test_a_slow_node_is_named(ztune, study):
    slow_down(ztune, "gpu07")
    [effect] = ztune.report()["node_effects"]
    assert (effect["kind"], effect["node"], effect["runs"]) == ("node", "gpu07", 9)
    assert effect["relative"] and effect["worse_by"] == pytest.approx(0.3, abs=0.05)
    assert f"node gpu07 are about {effect['worse_by']:.0%} worse" in effect["message"]
    for form in ("text", "markdown"):
        assert effect["message"] in ztune.run("report", "--format", form).stdout


def test_a_high_value_is_better_where_it_is_maximized(ztune):
    run_study(ztune, {**BOWL, "objective": {**BOWL["objective"], "direction": "maximize"}})
    slow_down(ztune, "gpu07")
    [effect] = ztune.report()["node_effects"]
    assert effect["worse_by"] == pytest.approx(-0.3, abs=0.05)
    assert "% better" in effect["message"]


def test_a_nodes_name_cannot_break_its_line(ztune, study):
    slow_down(ztune, "x\n\x1b[2J@y")
    assert ztune.report()["node_effects"][0]["node"] == "x\n\x1b[2J@y"
    [line] = [line for line in ztune.run("report").stdout.splitlines() if "node x" in line]
    assert "@y are about" in line and "\x1b" not in line


def test_a_slowdown_from_sharing_a_node_is_reported(ztune, study):
    for number, trial in enumerate(study["trials"]):
        # The first two of each three run together.
        shared = number % 3 < 2
        start = number - (number % 3 == 1)
        set_run(ztune, number, node="gpu07", value=trial["value"] * (1.3 if shared else 1),
                submitted=start, started=start, finished=start + 1)
    [effect] = ztune.report()["node_effects"]
    assert (effect["kind"], effect["node"], effect["runs"]) == ("overlap", "gpu07", 24)
    assert effect["worse_by"] == pytest.approx(0.3, abs=0.05)
    assert effect["message"] in ztune.run("report").stdout
