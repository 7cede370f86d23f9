"""The default number of trials never cuts a grid short."""

from local_specs import local_spec, refusal, run_study


def grid_spec(points):
    spec = local_spec("echo value: -$X", sampler="grid", confirm=0,
                      parameters={"x": {"type": "int", "low": 1, "high": points, "default": 1}})
    del spec["trials"]
    return spec


def test_every_point_of_a_small_grid_is_tried(ztune):
    assert run_study(ztune, grid_spec(20))["best"]["value"] == -20


def test_a_larger_grid_needs_trials(ztune):
    assert "set trials" in refusal(ztune, grid_spec(21))
    assert run_study(ztune, {**grid_spec(21), "trials": 21})["best"]["value"] == -21
