"""Tests the warnings about nodes that distort a study's values."""

from backend_setup import on
from backends import VALUE
from node_study import SLOW, node_study


def test_a_slow_node_is_named(tmp_path):
    report = node_study(tmp_path, seed=1, slowdown=1.3)
    [effect] = report["node_effects"]
    assert effect["node"].split(".")[0] == SLOW
    assert effect["message"] in " ".join(report["text"].split())


def test_equal_nodes_get_no_warning(tmp_path):
    assert node_study(tmp_path, seed=1)["node_effects"] == []


@on("slurm", "pbs")
def test_a_job_that_ran_while_ztune_was_dead_has_its_node(backend):
    backend.set_busy(True)
    backend.write_spec(VALUE)
    backend.start()
    backend.until(backend.queue)
    backend.kill()
    backend.set_busy(False)
    backend.until(lambda: backend.queue() == [])
    backend.run()
    assert backend.trials()[0]["runs"][0]["node"].split(".")[0] == backend.pick("testbed", "node1")
