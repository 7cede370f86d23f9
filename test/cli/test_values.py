"""Tests the text that a job receives for a value, and the value that the report shows."""

import pytest

from local_specs import run_study

SPEC = """
job:
  local:
    command: [sh, -c, 'echo "${X-unset}" >> got; echo value: 1']
parameters:
  x: %s
patch:
  env: {X: '${{ x }}'}
objective: {regex: 'value: {number}', direction: minimize}
sampler: %s
trials: %d
"""


def received(ztune):
    return (ztune.folder / "got").read_text().splitlines()


@pytest.mark.parametrize("parameter, texts, reported", [
    ("{type: int, low: 32, high: 128, step: 32}", ["32", "64", "96", "128"], [32, 64, 96, 128]),
    ("{type: int, low: 1e10, high: 1e10}", ["10000000000"], [10000000000]),
    ("[1, 9007199254740993]", ["1", "9007199254740993"], [1, 9007199254740993]),
    ("{type: float, low: 0.1, high: 0.7, step: 0.2}", ["0.1", "0.3", "0.5", "0.7"],
     [0.1, 0.3, 0.5, 0.7]),
    ("{type: float, low: 2e-8, high: 3e-6, step: 2.98e-6}", ["2.0e-08", "3.0e-06"], [2e-8, 3e-6]),
    ('[on, no, 1.10, "007", 008, 1e-4, 1:30]', ["on", "no", "1.10", "007", "008", "1e-4", "1:30"],
     ["on", "no", 1.1, "007", "008", 1e-4, "1:30"]),
    ("{type: bool}", ["false", "true"], [False, True]),
    ("[a, null]", ["a", "unset"], ["a", None]),
])
def test_values_arrive_as_spelled_also_after_a_resume(ztune, parameter, texts, reported):
    run_study(ztune, SPEC % (parameter, "grid", 1))
    ztune.run("resume", "--trials", "20")
    assert received(ztune) == texts
    got = [trial["params"]["x"] for trial in ztune.report()["trials"]]
    assert [(type(value), value) for value in got] == [(type(value), value) for value in reported]


@pytest.mark.parametrize("sampler", ["auto", "tpe", "sobol", "random"])
def test_the_stored_value_is_the_one_that_ran(ztune, sampler):
    spec = SPEC % ("{type: float, low: 3e-6, high: 1e-1, log: true}", sampler, 12)
    values = [trial["params"]["x"] for trial in run_study(ztune, spec)["trials"]]
    assert [float(text) for text in received(ztune)] == values
    assert len(set(values)) == 12 and all(3e-6 <= value <= 0.1 for value in values)
    assert all(float(f"{value:.6g}") == value for value in values)


def test_a_switch_is_dropped_or_left_as_it_is(ztune):
    ztune.write("t.sh", 'echo "$*" >> got; echo value: 1')
    run_study(ztune, """
job: {local: {command: sh t.sh --compile data/}}
parameters: {compile: {type: bool}}
patch: {command: {set: {--compile: '${{ compile }}'}}}
objective: {regex: 'value: {number}', direction: minimize}
sampler: grid
""")
    assert received(ztune) == ["data/", "--compile data/"]
