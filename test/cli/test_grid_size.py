"""Without `trials`, a grid is tried whole."""

from local_specs import local_spec, refusal, run_study


def grid_spec(points):
    spec = local_spec("echo value: -$X", sampler="grid", confirm=0,
                      parameters={"x": {"type": "int", "low": 1, "high": points, "default": 1}})
    del spec["trials"]
    return spec


def test_the_last_point_of_a_grid_can_win(ztune):
    report = run_study(ztune, grid_spec(23))
    assert [trial["value"] for trial in report["trials"]] == [-x for x in range(1, 24)]
    assert "warning" not in report["stderr"]
    assert run_study(ztune, grid_spec(23))["trials"] == report["trials"]


def test_a_huge_grid_needs_trials(ztune):
    assert "set trials" in refusal(ztune, grid_spec(201))
