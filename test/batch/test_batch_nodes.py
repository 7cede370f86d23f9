"""Nodes that distort a study's values."""

from node_study import SLOW, node_study
from opening import on
from sites import VALUE


def test_a_slow_node_is_named(tmp_path):
    report = node_study(tmp_path, seed=1, slowdown=1.3)
    [effect] = report["node_effects"]
    assert effect["node"].split(".")[0] == SLOW
    assert effect["message"] in " ".join(report["text"].split())


def test_equal_nodes_get_no_warning(tmp_path):
    assert node_study(tmp_path, seed=1)["node_effects"] == []


@on("slurm", "pbs")
def test_a_job_that_ran_while_ztune_was_dead_has_its_node(site):
    site.set_busy(True)
    site.write_spec(VALUE)
    site.start()
    site.until(site.queue)
    site.kill()
    site.set_busy(False)
    site.until(lambda: site.queue() == [])
    site.run()
    assert site.trials()[0]["runs"][0]["node"].split(".")[0] == site.pick("testbed", "node1")
