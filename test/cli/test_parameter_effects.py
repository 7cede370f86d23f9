"""Tests lists as choices, enqueued points, and parameters that change nothing in the job."""

import pytest

from local_specs import local_spec, refusal, run_study

A = {"a": [1, 2]}
WIDE = {"type": "int", "low": 1, "high": 400, "default": 1}
SMALL = {"type": "float", "low": 0.1, "high": 0.4}


def spec_of(words, parameters, **keys):
    return local_spec(f"./t {words}", **{"parameters": parameters, "patch": {}, **keys})


@pytest.mark.parametrize("spec", [
    spec_of("", A, objective={"regex": "v {number}", "direction": "minimize",
                              "value": "reading * a"}),
    spec_of("--a ${{ a }}", A, patch={"command": {"set": {"--a": 3}}}),
    spec_of("${{ round(a) }}", {"a": SMALL}),
    spec_of("${{ a if b > 5 else 0 }} ${{ b }}", {**A, "b": [1, 2]}),
    spec_of("${{ b * 0 }} ${{ c }}", {**A, "b": {"choices": [1], "when": {"a": [1, 2]}},
                                      "c": SMALL}),
    spec_of("${{ b }} ${{ min(a, 1) if b == 2 else 0 }}",
            {"b": {"choices": [1, 2], "default": 1}, "a": {"choices": [1, 2], "when": {"b": 2}}}),
], ids=["objective", "overwritten", "rounded", "dead branch", "idle parent", "idle child"])
def test_a_parameter_that_changes_nothing_is_refused(ztune, spec):
    assert "the parameter 'a' changes nothing in the job" in refusal(ztune, spec)


@pytest.mark.parametrize("spec", [
    spec_of("${{ b }}", {**A, "b": {"choices": [1, 2], "when": {"a": 2}}}),
    spec_of("${{ a if b == 277 else 0 }}", {**A, "b": WIDE}),
    spec_of("${{ a * b * c }}", {name: {"choices": [0, 1], "default": 0} for name in "abc"}),
    spec_of("${{ round(a * 4) }}", {"a": SMALL}),
    spec_of("${{ a }} ${{ b }}", {**A, "b": [1, 2]}, constraints=["a == b"]),
    spec_of("${{ a * 0 }}", {"a": [1]}),
    spec_of("", A, patch={"exec": ["cat"]}),
    spec_of("${{ a }}", {"a": ["(3", "5)"]}),
], ids=["parent", "one combination", "product", "rounded", "tied", "single", "hook", "quoted"])
def test_a_parameter_that_matters_somewhere_is_accepted(ztune, spec):
    ztune.write("t", "#!/bin/sh\necho value: 1\n").chmod(0o755)
    assert run_study(ztune, spec)["trials"][0]["state"] == "complete"


def test_a_patched_file_that_the_job_never_refers_to_is_refused(ztune):
    ztune.write("c.json", '{"a": ${{ a }}}')
    assert "${{ files.c }}" in refusal(ztune, spec_of("", A, patch={"files": {"c": "c.json"}}))


@pytest.mark.parametrize("choices", ["[(3, 5), (7, 9)]", "[(3, 5), (3, 9)]", "[[f(1, 2)], [a]]"])
def test_a_tuple_is_refused(ztune, choices):
    assert "YAML has no tuples" in refusal(ztune, """
job: {local: {command: './t ${{ k }}'}}
objective: {source: duration, direction: minimize}
parameters: {k: %s}""" % choices)


def test_lists_work_as_defaults_conditions_and_enqueued_or_earlier_points(ztune):
    ztune.write("t", '#!/bin/sh\necho "$*" >> got; echo value: $#\n').chmod(0o755)
    spec = spec_of(
        "${{ k }} ${{ m }}",
        {"k": {"choices": [[1], [2, 2], [3, 3, 3], [4, 4, 4, 4]], "default": [3, 3, 3]},
         "m": {"choices": ["x"], "when": {"k": [2, 2]}}},
        constraints=["len(k) < 4"], enqueue=[{"k": [2, 2]}], trials=2, confirm=0)
    run_study(ztune, spec)
    ztune.run("resume", "--trials", "9")
    assert (ztune.folder / "got").read_text().splitlines() == ["3 3 3", "2 2 x", "1"]
    assert [trial["params"]["k"] for trial in ztune.report()["trials"]] == [[3, 3, 3], [2, 2], [1]]
    assert '"[2,2]"' in ztune.run("report", "--format", "csv").stdout

    later = run_study(ztune, spec_of(
        "${{ k }}", {"k": [[n] * n for n in range(9, 0, -1)]}, name="later",
        warm_start=[{"study": "s"}]))
    assert later["trials"][0]["params"] == {"k": [1]}


@pytest.mark.parametrize("sampler", ["auto", "tpe", "sobol", "random", "grid"])
def test_enqueued_points_come_first_without_defaults(ztune, sampler):
    report = run_study(ztune, local_spec(
        "echo value: ${{ x }} ${{ y }}", patch={}, sampler=sampler, trials=3,
        parameters={"x": {"type": "int", "low": 1, "high": 1000}, "y": [1, 2]},
        enqueue=[{"x": 777}, {"x": 5, "y": 2}]))
    values = [trial["params"]["x"] for trial in report["trials"]]
    assert values[:2] == [777, 5] and values[2] != 777
    assert report["baseline"] is None
