"""Tests each report format with a real parser, the report's findings, and --expect."""

import csv
import io
import json
import re
import shutil
import sqlite3
import subprocess
from xml.etree import ElementTree

import pytest

from local_specs import local_spec, run_study
from ztune_cli import Ztune

HOSTILE = ["</script><img src=x>", "=1+2", "a|b", "a\\|b\\", "`x` ``y", "@someone #12 GH-3 :smile:",
           "[l](http://example.com) www.example.com", "two\nlines", '"q", &amp; ]]>', " +1+cmd",
           "\x1b[31mred\x1b]0;t\x07", "\x9b2J\x7f\uffff", "-O2", "**b** $x$ ~~s~~"]
CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def output(ztune, form, *more, expect=0):
    ztune.run("report", "--format", form, "-o", "out", *more, expect=expect)
    return (ztune.folder / "out").read_bytes().decode()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def rendered(markdown):
    """Renders Markdown with GitHub's parser, which is set to let any HTML through."""
    extensions = [word for name in ("table", "autolink", "strikethrough") for word in ("-e", name)]
    html = subprocess.run(["cmark-gfm", "--unsafe", *extensions], input=markdown, text=True,
                          capture_output=True, check=True).stdout
    return ElementTree.fromstring("<body>" + html.replace("\uffff", "?") + "</body>")


def cases_of(xml):
    """Maps the name of each JUnit test case to `failure`, `skipped` or None."""
    root = ElementTree.fromstring(xml)
    cases = {case.get("name"): next((one.tag for one in case if one.tag != "system-out"), None)
             for case in root.iter("testcase")}
    for suite in (root, root.find("testsuite")):
        assert [int(suite.get(key)) for key in ("tests", "failures", "skipped")] == [
            len(cases), *(list(cases.values()).count(tag) for tag in ("failure", "skipped"))]
    return cases


def advice_for(ztune, parameter, formula, **keys):
    """Tries each value of x, and returns the report's advice."""
    spec = local_spec("echo value: $X", parameters={"x": parameter}, sampler="grid", trials=30,
                      **keys)
    spec["objective"]["value"] = formula
    return run_study(ztune, spec)["advice"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Runs a study in which each text is a parameter value and the last line of a failed log."""
    ztune = Ztune(tmp_path_factory.mktemp("hostile"))
    run_study(ztune, json.dumps(local_spec(
        'echo "value: -1.2345678901234567"; printf "%s \\377\\n" "$X"; exit $E',
        name="@team #1 <b>|", sampler="grid", trials=100, max_failures=100, parallel=4,
        parameters={"value": {"type": "categorical", "choices": HOSTILE, "default": HOSTILE[0]},
                    "state": {"type": "categorical", "choices": [0, -1], "default": 0}},
        patch={"env": {"X": "${{ value }}", "E": "${{ -state }}"}})))
    return ztune


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Runs a study in which the baseline gives 500, the best trial gives 400, and one fails."""
    ztune = Ztune(tmp_path_factory.mktemp("plain"))
    run_study(ztune, local_spec('[ $X != 7 ] && echo "value: $X"', trials=3,
                                enqueue=[{"x": 400}, {"x": 7}]))
    return ztune


@pytest.mark.parametrize("form", ["text", "json", "csv", "markdown", "junit"])
def test_no_format_holds_a_control_character_or_an_invalid_byte(hostile, form):
    text = output(hostile, form)
    assert "31mred" in text
    assert not CONTROLS.search(text)


def test_json_keeps_every_value_exactly(hostile):
    assert {trial["params"]["value"] for trial in hostile.report()["trials"]} == set(HOSTILE)


def test_csv_has_a_row_for_each_trial_and_no_formula(hostile):
    text = output(hostile, "csv")
    rows, trials = rows_of(text), hostile.report()["trials"]
    assert text.count("\r\n") == len(trials) + 1 == 2 * len(HOSTILE) + 1
    for row, trial in zip(rows, trials):
        assert (int(row["number"]), row["state"]) == (trial["number"], trial["state"])
        assert row["value"] == ("" if trial["value"] is None else "-1.2345678901234567")
        assert row["params.state"] == str(trial["params"]["state"])
        if not CONTROLS.search(value := trial["params"]["value"]):
            assert row["params.value"] == "'" * (value.strip()[0] in "=+-@") + value
    assert [row["number"] for row in rows if row["best"] == "true"] == ["0"]


def test_markdown_keeps_text_as_text(hostile):
    page = rendered(output(hostile, "markdown"))
    assert {one.tag for one in page.iter()} <= set(
        "body h3 p strong code table thead tbody tr th td ul li details summary".split())
    cells = {cell.text for cell in page.findall(".//td/code")}
    assert {one.replace("\n", "\\n") for one in HOSTILE if not CONTROLS.search(one)} <= cells
    assert page.find("h3/code").text == "@team #1 <b>|"
    for code in page.iter("code"):
        code.text = ""
    assert not re.search("[@#$|`]|:smile:|GH-", "".join(page.itertext()))


def test_junit_is_well_formed_and_keeps_text_as_text(hostile):
    xml = output(hostile, "junit")
    assert list(cases_of(xml).values()).count("failure") == len(HOSTILE)
    text = "".join(ElementTree.fromstring(xml).itertext())
    assert all(one in text for one in HOSTILE if one.isprintable())


def test_markdown_starts_with_the_best_result(plain):
    page = rendered(output(plain, "markdown", "--expect", "failed == 0", expect=3))
    texts = ["".join(one.itertext()).strip() for one in page]
    assert texts[1] == "Best: 400 (trial 1, minimize)"
    assert texts[2].startswith("That is 20.0% better than the baseline, 500 (trial 0). The gain "
                               "has not been checked against noise")
    assert texts[3].split() == ["parameter", "best", "baseline", "x", "400", "500"]
    assert texts[4] == "Not met: failed == 0 (failed is 1)"


def test_the_formats_show_the_result_of_confirmation(ztune):
    run_study(ztune, local_spec(
        '[ $X$R != 3001 ] && echo "value: $((X + R))"', trials=3, confirm=2,
        enqueue=[{"x": 400}, {"x": 300}],
        patch={"env": {"X": "${{ x }}", "R": "${{ trial.repeat }}"}}))
    rows = rows_of(output(ztune, "csv"))
    assert [(row["value"], row["confirmed_value"], row["best"]) for row in rows[:2]] == [
        ("500", "501.5", "false"), ("400", "401.5", "true")]
    page = rendered(output(ztune, "markdown", "--expect", "best.value == 401.5"))
    assert "cannot be the best" in "".join(page.findall("table")[1].itertext())
    assert "not been checked" not in "".join(page.itertext())


def test_the_markdown_of_a_long_study_fits_in_a_github_comment(hostile, ztune):
    shutil.copy(hostile.folder / "study.db", ztune.folder)
    with sqlite3.connect(ztune.folder / "study.db") as database:
        for table, key in (("trials", "number"), ("runs", "trial")):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            for doubling in range(7):
                shift = 2 * len(HOSTILE) << doubling
                columns = [{key: f"{key} + {shift}", "job": f"job || {shift}"}.get(name, name)
                           for name in names]
                database.execute(f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table}")
    assert len(rows_of(output(ztune, "csv"))) > 3000
    many = [f"--expect=complete > {n} or '{'x' * 400}' == ''" for n in range(300)]
    markdown = output(ztune, "markdown", *many)
    assert len(markdown) < 65536
    assert len(rendered(markdown).findall("details")) == 2
    assert markdown.count(" more.\n") == 3


def test_a_failed_trial_fails_in_junit_unless_expectations_say_what_passing_is(plain):
    passed = {"the study has a best trial": None, "trial 0": None, "trial 1": None}
    assert cases_of(output(plain, "junit")) == {**passed, "trial 2": "failure"}
    xml = output(plain, "junit", "--expect", "failed < 2", "--expect", "best.value < 9", expect=3)
    assert cases_of(xml) == {**passed, "trial 2": "skipped", "expect failed < 2": None,
                             "expect best.value < 9": "failure"}


@pytest.mark.parametrize("expression", [
    "improvement >= 0.2", "best.value == 400 and baseline.value == 500",
    "failed / (failed + complete) < 0.5"])
def test_an_expectation_that_holds(plain, expression):
    assert plain.run("report", "--expect", expression).stderr == ""


def test_each_unmet_expectation_is_shown_with_its_values_after_the_report(plain):
    done = plain.run("report", "--expect", "improvement > 0.25", "--expect", "complete == 2",
                     "--expect", "complete / (failed - 1) > 0", expect=3)
    assert done.stdout == plain.run("report").stdout
    first, second = done.stderr.splitlines()
    assert first.endswith("--expect 'improvement > 0.25' is not met: improvement is 0.2")
    assert "complete is 2; failed is 1; the expression cannot be computed" in second


@pytest.mark.parametrize("expression, message", [
    ("improvement >", "a value is missing"), ("", "a value is missing"),
    ("true or improvment > 0", "did you mean 'improvement'"),
    ("improvement", "not true or false"), ("best.value < 'a'", "mixes numbers with text")])
def test_a_bad_expectation_writes_nothing(plain, expression, message):
    done = plain.run("report", "-o", "never", "--expect", "failed == 0", "--expect", expression,
                     expect=2)
    assert message in done.stderr
    assert not (plain.folder / "never").exists()


def test_a_study_with_no_success(ztune):
    run_study(ztune, local_spec("exit 1", trials=2), expect=1)
    for expression in ("best.value < 1", "not (improvement > 0)", "best.value != 1"):
        done = ztune.run("report", "--expect", expression, expect=3)
        assert "is null, because there is no best trial" in done.stderr
    ztune.run("report", "--expect", "complete == 0 or best.value < 1")
    ztune.run("report", "--expect", "best.value + 1", expect=2)
    assert cases_of(output(ztune, "junit", "--expect", "true"))[
        "the study has a best trial"] == "failure"
    assert rendered(output(ztune, "markdown")).find("p/strong").text == "No trial has succeeded."
    assert [row["reason"] for row in rows_of(output(ztune, "csv"))] == ["exit_code"] * 2


def test_the_two_parameters_of_eight_that_matter_are_named(ztune):
    spec = local_spec("echo value: 0", trials=40, seed=1,
                      parameters={name: {"type": "float", "low": 2, "high": 3}
                                  for name in "abcdefgh"},
                      patch={"env": {name.upper(): "${{ %s }}" % name for name in "abcdefgh"}})
    spec["objective"]["value"] = "reading + 4 * (c - 2.4) ** 2 - f"
    report = run_study(ztune, spec)
    shares = {one["parameter"]: one["share"] for one in report["importances"]}
    assert set(list(shares)[:2]) == {"c", "f"} and shares["c"] + shares["f"] > 0.97
    assert sum(shares.values()) == pytest.approx(1)
    assert re.search(r"Importance:\n  [cf]  \d+%\n  [cf]  \d+%\nLittle or no effect was seen from ",
                     report["stdout"])
    [advice] = report["advice"]
    assert re.fullmatch(r"The best value of f .* upper edge of its range\. "
                        r"To search further, set 'high' above 3.*", advice)
    assert advice in report["stdout"]


@pytest.mark.parametrize("command, trials, caveat", [
    ("echo value: $X", 3, "at least 8 complete trials"), ("echo value: 1", 9, "the same value"),
    ("echo value: $(echo $X | cksum | cut -c3-5)", 20, "stands out from the noise")])
def test_no_importances_are_reported_without_evidence(ztune, command, trials, caveat):
    report = run_study(ztune, local_spec(
        command, trials=trials, seed=1, sampler="random",
        parameters={name: {"type": "int", "low": 5, "high": 10 ** 6} for name in "xy"},
        patch={"env": {"X": "${{ x }}", "Y": "${{ y }}"}}))
    assert report["importances"] == report["advice"] == []
    assert caveat in report["importance_caveat"] and caveat in report["stdout"]


@pytest.mark.parametrize("parameter, formula, words", [
    ([16, 32, 64], "-reading",
     "x (64) is at the upper edge of its choices. To search further, add a larger"),
    ([16, 32, 64], "reading", "lower edge of its choices. To search further, add a smaller"),
    ({"type": "int", "low": 2, "high": 12}, "reading", "set 'low' below 2"),
    ({"type": "int", "low": 8, "high": 100, "step": 16}, "-reading", "set 'high' to 104 or more")])
def test_the_best_at_an_edge_gets_advice(ztune, parameter, formula, words):
    [advice] = advice_for(ztune, parameter, formula)
    assert words in advice


@pytest.mark.parametrize("parameter, formula, keys", [
    ([16, 32], "reading", {}), ([1, 2, 4], "reading", {}), ([0, 0.1, 0.2], "reading", {}),
    ([0.5, 0.75, 1.0], "-reading", {}), ([2, 4, 8], "(reading - 4) ** 2", {}),
    ([2, 4, 8], "-reading", {"constraints": ["x * 2 <= 16"]}),
    ({"type": "int", "low": 2, "high": 12}, "max(reading, 5)", {})])
def test_no_advice_where_widening_cannot_help(ztune, parameter, formula, keys):
    assert advice_for(ztune, parameter, formula, **keys) == []


def test_a_setting_that_the_failures_share_is_named(ztune):
    report = run_study(ztune, local_spec(
        '[ $B != 128 ] && echo "value: $X"', sampler="grid", trials=24,
        parameters={"x": [1, 2, 3, 4, 5, 6], "b": [16, 32, 64, 128]},
        patch={"env": {"X": "${{ x }}", "B": "${{ b }}"}}))
    assert report["advice"] == [
        "All 6 failed trials have b >= 128, as none of the complete ones does."]
    assert "no effect" not in output(ztune, "text")


def test_the_report_says_when_a_metric_bound_decided_the_result(ztune):
    run_study(ztune, local_spec(
        'echo "value: $X mem $((10 - X))"', sampler="grid", confirm=2, trials=5,
        parameters={"x": {"type": "int", "low": 0, "high": 4, "default": 0}},
        metrics={"mem": {"regex": "mem {number}", "max": 7}}))
    assert ("That is worse than the baseline, 0 (trial 0). The baseline cannot win: mem is 10"
            in output(ztune, "text"))


def test_a_leader_that_fails_when_run_again_shows_in_csv_and_junit(ztune):
    run_study(ztune, local_spec('[ $X.${{ trial.repeat }} != 1.2 ] && echo "value: $X"',
                                parameters={"x": [1, 2]}, sampler="grid", confirm=2, trials=2))
    rows = rows_of(output(ztune, "csv"))
    assert [(row["confirmed_value"], bool(row["message"])) for row in rows] == [
        ("", True), ("2", False)]
    assert cases_of(output(ztune, "junit"))["trial 0"] == "failure"


def test_the_format_follows_the_name_of_the_file(plain):
    plain.run("report", "-o", "report.HTML")
    assert (plain.folder / "report.HTML").read_text().startswith("<!DOCTYPE html>")
    plain.run("report", "-o", "report.csv", "--format", "text")
    assert (plain.folder / "report.csv").read_text().startswith("Study ")


def test_a_study_with_no_trials_left_says_how_to_continue(ztune):
    for high, hint in ((6, False), (12, True)):
        report = run_study(ztune, local_spec(
            "echo value: $X", trials=2, parameters={"x": {"type": "int", "low": 1, "high": high}}))
        assert ("to continue, raise trials" in report["stderr"]) == hint
