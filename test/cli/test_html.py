"""Tests `report --format html` in a real browser."""

import json
import math
import random
import re
import shutil
import sqlite3
import statistics
from contextlib import closing
from datetime import datetime

import pytest
from selenium.webdriver import ActionChains

from gated import kill, start_until_trial_1
from job_histories import set_run, slow_down
from local_specs import local_spec, run_study
from report_page import Page, start_browser
from ztune_cli import Ztune

# The loss falls for five epochs, to a value that `rate` and `width` decide.
TRAIN = """[ ${{ trial.number }} != 7 ] || { echo 'CUDA out of memory'; exit 1; }
[ ${{ trial.number }} != 9 ] || { seq 100000; exit 3; }
awk 'BEGIN { for (e = 1; e <= 5; e++)
  print "value:", (log(${{ rate }}) + 5) ^ 2 / 9 + ${{ width }} / 30 + 6 - e }'"""
PARAMETERS = {
    "optimizer": {"type": "categorical", "choices": ["sgd", "adam"], "default": "sgd"},
    "momentum": {"type": "float", "low": 0, "high": 1, "default": 0.5,
                 "when": {"optimizer": ["sgd"]}},
    "rate": {"type": "float", "low": 1e-5, "high": 0.1, "log": True, "default": 1e-5},
    "width": {"type": "int", "low": 1, "high": 100, "default": 100},
}
TRAINING = local_spec(
    TRAIN, parameters=PARAMETERS, sampler="sobol", seed=1, trials=20, parallel=2,
    patch={"env": {"O": "${{ optimizer }}", "M": "${{ momentum }}"}})


@pytest.fixture(scope="module")
def browser():
    driver = start_browser()
    yield driver
    driver.quit()


@pytest.fixture
def show(browser, ztune):
    def open_page():
        ztune.run("report", "--format", "html", "-o", "report.html")
        return Page(browser, ztune.folder / "report.html")
    return open_page


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return folder, run_study(Ztune(folder), TRAINING)


@pytest.fixture
def study(ztune, trained):
    """Copies the finished study TRAINING into the test's folder, and returns its JSON report."""
    shutil.copytree(trained[0], ztune.folder, dirs_exist_ok=True)
    return trained[1]


def change_database(ztune):
    return closing(sqlite3.connect(ztune.folder / "study.db", isolation_level=None))


def complete(report):
    return [trial for trial in report["trials"] if trial["state"] == "complete"]


def assert_follows(pixels, numbers, sign, error=0):
    """Asserts that the pixels are a linear function of the numbers, rising if `sign` is 1."""
    slope, start = statistics.linear_regression(numbers, pixels)
    assert slope * sign * (max(numbers) - min(numbers)) > 50
    assert pixels == pytest.approx([start + slope * number for number in numbers],
                                   abs=0.2 + abs(slope) * error)


def assert_history(page, report):
    marks = page.marks("#history")
    assert_follows([x for x, _ in marks], [trial["number"] for trial in report["trials"]], 1)
    assert_follows([marks[trial["number"]][1] for trial in complete(report)],
                   [trial["value"] for trial in complete(report)], -1)
    assert page.marks("#history", "best") == [marks[report["best"]["number"]]]


def slice_of(page, name):
    return f"#slices figure:nth-child({page.texts('#slices .name').index(name) + 1})"


def test_the_result_comes_first_and_agrees_with_the_text_report(ztune, study, show):
    page = show()
    assert page.each("section", "e.id")[0] == "answer"
    assert page.text(".headline") == f"{study['improvement']:.1%} better than the baseline"
    assert "not known whether the gain exceeds the noise" in page.text(".verdict")
    rows = page.each(".winner tbody tr", "[...e.cells].slice(0, 3).map(cell => cell.textContent)")
    assert ["width", str(study["best"]["params"]["width"]), "100"] in rows
    text = " ".join(ztune.run("report").stdout.split())
    for sentence in page.texts(".advice li") + page.texts("#importance .number")[:2]:
        assert sentence in text
    assert set(page.texts("#importance .name")[:2]) == {"rate", "width"}
    page.check()


def test_every_plot_follows_the_data(study, show):
    page = show()
    assert_history(page, study)
    trials, values = study["trials"], sorted(trial["value"] for trial in complete(study))

    marks = page.marks(slice_of(page, "rate"))
    by_rate = sorted(trials, key=lambda trial: trial["params"]["rate"])
    assert_follows([x for x, _ in marks], [math.log(t["params"]["rate"]) for t in by_rate], 1)
    assert_follows(*zip(*[(y, t["value"]) for (_, y), t in zip(marks, by_rate) if t["value"]]), -1)
    with_momentum = [trial for trial in trials if "momentum" in trial["params"]]
    assert 0 < len(page.marks(slice_of(page, "momentum"))) == len(with_momentum) < 20
    assert len(page.marks(slice_of(page, "optimizer"), "failed")) == 2

    assert "estimate" in page.text("#contour .lead") and len(page.marks("#contour")) == 20
    shades = page.each("#contour .surface path", "e.getAttribute('class')")
    for kind, wanted in (("best", shades[-2:]), ("baseline", shades[:2])):
        (x, y), = page.marks("#contour", kind)
        inside = page.each("#contour .surface path", f"e.isPointInFill(new DOMPoint({x}, {y}))")
        assert shades[sum(inside) - 1] in wanted

    lines = sorted(page.lines("#parallel"), key=lambda line: -line[0][1])
    assert_follows([line[0][1] for line in lines], values, -1)
    width = page.texts("#parallel .title").index("width")
    by_value = sorted(complete(study), key=lambda trial: trial["value"])
    assert_follows([line[width][1] for line in lines], [t["params"]["width"] for t in by_value], -1)

    curves = sorted(page.lines("#curves"), key=lambda line: -line[-1][1])
    assert_follows([y for curve in curves for _, y in curve],
                   [value + left for value in values for left in (4, 3, 2, 1, 0)], -1)

    waits = page.each("#timeline .bar.waiting", "e.getAttribute('d')")[0]
    times = [t["submitted"][:-1] for t in trials]
    assert_follows([float(x) for x in re.findall(r"M([\d.]+)", waits)],
                   [datetime.fromisoformat(time).timestamp() for time in times], 1, error=0.002)


def test_failures_are_grouped_with_the_ends_of_their_logs(ztune, study, show):
    page = show()
    assert page.texts(".reason h3 code") == ["oom", "exit_code"]
    assert page.texts(".failure pre") == [
        "CUDA out of memory", "\n".join(map(str, range(99986, 100001)))]

    shutil.rmtree(ztune.folder / "outputs")
    page = show()
    assert "Its log is missing: outputs/s/trial_7.txt" in page.text("#failures")
    assert "missing from outputs/s" in page.text("#curves .empty")
    page.check()


def test_sorting_filtering_brushing_and_the_theme_switch_work(browser, study, show):
    page = show()
    assert page.column("trial")[0] == f"{study['best']['number']}best"
    rates = sorted(trial["params"]["rate"] for trial in study["trials"])
    for wanted in (rates, rates[::-1]):
        page.press("#trials th button", "rate")
        assert list(map(float, page.column("rate"))) == wanted
    for _ in ("ascending", "descending"):
        page.press("#trials th button", "momentum")
        assert page.column("momentum")[-1] == "–"
    page.press("#trials .switcher button", "failed")
    assert sorted(page.column("trial")) == ["7", "9"]

    def point_at(selector):
        element = browser.find_element("css selector", selector)
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return ActionChains(browser, duration=0).move_to_element(element)

    point_at("#parallel .grip").click_and_hold().move_by_offset(0, 150).release().perform()
    assert 0 < len(page.lines("#parallel", "dimmed")) < 18
    assert not page.lines("#parallel", "best.dimmed")
    point_at("#history .marks .best").click().perform()
    assert f"outputs/s/trial_{study['best']['number']}.txt" in page.text("dialog[open]")
    page.press("dialog button", "Close")

    light = page.each("body", "getComputedStyle(e).backgroundColor")
    page.press("#theme", "")
    assert page.each("body", "getComputedStyle(e).backgroundColor") != light
    page.check()


def test_3000_trials(ztune, study, show):
    chance = random.Random(1)
    with change_database(ztune) as database:
        database.execute("BEGIN")
        database.execute("CREATE TEMP TABLE copy AS SELECT * FROM runs")
        for first in range(20, 3000, 20):
            database.execute("""UPDATE copy SET trial = trial + 20,
                submitted = submitted + 9e6, started = started + 9e6, finished = finished + 9e6""")
            for number in range(first, first + 20):
                params = {"optimizer": "adam", "rate": 10 ** chance.uniform(-5, -1),
                          "width": chance.randint(1, 100)}
                database.execute("INSERT INTO trials SELECT id, ?, ?, 0 FROM studies",
                                 (number, json.dumps(params)))
                database.execute(
                    "UPDATE copy SET value = ? WHERE trial = ? AND state = 'complete'",
                    (6 + math.log10(params["rate"]) + params["width"] / 30, number))
            database.execute("INSERT INTO runs SELECT * FROM copy")
        database.execute("COMMIT")
    page = show()
    assert (ztune.folder / "report.html").stat().st_size < 1_500_000
    assert_history(page, ztune.report())
    assert len(page.marks(slice_of(page, "rate"))) == len(page.marks("#contour")) == 3000
    assert len(page.lines("#parallel")) == 2700
    assert "a sample of the rest" in page.text("#curves")
    assert page.texts(".reason .count") == ["150", "150"] and len(page.column("trial")) == 25
    page.check()
    page.press("#trials .more button", "Show all")
    assert len(page.column("trial")) == 3000


def test_one_trial_and_none(ztune, show):
    run_study(ztune, local_spec("echo value: $X"))
    page = show()
    assert page.text(".headline") == "500 is the only value"
    assert len(page.marks("#history")) == len(page.marks("#slices")) == 1
    assert "one parameter" in page.text("#contour") and "two readings" in page.text("#curves")
    page.check()

    with change_database(ztune) as database:
        database.executescript("DELETE FROM runs; DELETE FROM trials; UPDATE studies SET ending=''")
    page = show()
    assert page.text(".headline") == "No trial has started yet."
    assert len(page.texts("section > .empty")) == 9
    page.check()


def test_failures_come_second_when_every_trial_failed(ztune, show):
    run_study(ztune, local_spec("echo no such model; exit 2", trials=5), expect=1)
    page = show()
    assert page.text(".headline") == "No trial has succeeded."
    assert page.each("section", "e.id")[1] == "failures"
    assert page.texts(".reason .count") == ["5"] and "no such model" in page.texts(".failure pre")
    assert len(page.marks("#slices", "failed")) == 5
    page.check()


def test_markup_and_control_characters_are_escaped(ztune, show):
    texts = ["</script><script>document.title=1</script>", "<!--<script>", "=1+2", "a|b",
             "{{data}}", "<img src=x>&amp;", "\x1b[31mred", "w" * 300]
    name = "<img src=x><!--&amp;{{script}}"
    command = r"""printf '%s\n\033[1mbad\377\376 </script>\033[0m\n' "$X"
        [ ${{ trial.number }} != 1 ] && echo value: 1"""
    run_study(ztune, local_spec(command, name=name, parameters={"x": texts}, sampler="grid",
                                trials=len(texts)))
    page = show()
    assert page.browser.title == f"{name} · ztune" and page.text("h1") == f"{name}finished"
    assert sorted(page.column("x")) == sorted(text.replace("\x1b", r"\x1b") for text in texts)
    assert page.texts(".failure pre") == ["<!--<script>\nbad </script>"]
    assert len(page.texts("script")) == 2 and not page.texts("img")
    assert "\x1b" not in (ztune.folder / "report.html").read_bytes().decode()
    page.check()


def test_an_outlier_does_not_stretch_the_axis(ztune, show):
    report = run_study(ztune, local_spec(
        "echo value: ${{ 1000000 if trial.number == 3 else 1000 + x }}", sampler="sobol", trials=8))
    page = show()
    rest = [trial for trial in report["trials"] if trial["number"] != 3]
    marks = page.marks("#history")
    assert page.marks("#history", "above") == [marks[3]]
    assert "1 value (1000000)" in page.text("#history")
    assert_follows([marks[t["number"]][1] for t in rest], [t["value"] for t in rest], -1)
    page.press("#history button", "Linear")
    assert_history(page, report)


@pytest.mark.parametrize("noise, verdict", [
    (1, "The gain exceeds the noise"), (5000, "The gain is within the noise")])
def test_confirm_with_maximize_and_a_bound(ztune, show, noise, verdict):
    report = run_study(ztune, local_spec(
        "echo value: ${{ x + (%d if trial.repeat > 2 else 0) }} size $X" % noise,
        parameters={"x": {"type": "categorical", "choices": [100, 200, 900], "default": 100}},
        objective={"regex": "value: {number}", "direction": "maximize"}, sampler="grid", trials=3,
        metrics={"size": {"regex": "size {number}", "max": 500}}, confirm=3))
    page = show()
    assert report["confirmation"]["significant"] == (noise == 1)
    assert page.text(".verdict b") == verdict and "higher is better" in page.text(".kicker")
    assert len(page.marks(".repeats")) == 6 and len(page.marks("#history", "disqualified")) == 1
    assert page.texts("#trials .out-of-bounds") == ["900"]
    page.check()


def test_a_long_curve_is_downsampled_and_applies_skip_and_value(ztune, show):
    run_study(ztune, local_spec("seq 5000 | sed 's/^/step /' | head -c -1", objective={
        "regex": "step {number}", "skip": 10, "take": "mean", "value": "reading * x",
        "direction": "minimize"}))
    page = show()
    line, = json.loads(page.text("#data"))["curves"]["series"][0]["lines"]
    assert 100 <= len(line["steps"]) <= 200 and line["steps"][::len(line["steps"]) - 1] == [1, 4990]
    assert line["values"] == [(step + 10) * 500 for step in line["steps"]]
    assert "only some of its readings" in page.text("#curves")


def test_only_the_start_of_a_very_long_log_is_read(ztune, show):
    # The metric's multiline regex stays a partial match until the end of the log.
    run_study(ztune, local_spec(
        "echo value: 3; echo value: 2; yes $(seq 30) | head -c 34000000; echo; echo value: 1",
        metrics={"m": {"regex": "(?s)value: 3.*?never {number}", "multiline": True}}))
    page = show()
    assert list(map(len, page.lines("#curves"))) == [2]
    assert "Only the start was read of 1 very long log." in page.text("#curves")


def test_the_timeline_leaves_out_a_long_pause_before_a_rerun(ztune, study, show):
    with change_database(ztune) as database:
        database.executescript("""
            CREATE TEMP TABLE copy AS SELECT * FROM runs WHERE trial = 19;
            UPDATE runs SET state = 'failed', reason = 'lost', message = 'evicted', value = NULL
                WHERE trial = 19;
            UPDATE copy SET attempt = 1, submitted = submitted + 36e9, started = started + 36e9,
                finished = finished + 36e9;
            INSERT INTO runs SELECT * FROM copy""")
    page = show()
    assert "Trial 19run againevicted" in page.texts(".failure summary")
    assert "1 pause with no job, left out: 10 h" in page.text("#timeline .legend")
    assert len(page.marks("#history", "failed")) == 2
    page.check()


def test_pruned_trials_keep_their_curves_without_logs(ztune, show):
    command = """for i in 1 2 3 4 5 6; do echo value: $((X * 10 - i))
        [ $X -lt 9 ] || [ $i != 2 ] || sleep 60; done"""
    report = run_study(ztune, local_spec(
        command, parameters={"x": [1, 2, 9]}, sampler="grid", trials=3,
        stop_early={"rule": "median", "start": 2, "min_trials": 2}))
    assert report["trials"][2]["state"] == "pruned"
    shutil.rmtree(ztune.folder / "outputs")
    page = show()
    assert sorted(map(len, page.lines("#curves"))) == [2, 6, 6]
    assert len(page.marks("#curves", "pruned")) == len(page.marks("#history", "pruned")) == 1
    page.check()


def test_a_study_that_still_runs(ztune, show):
    process = start_until_trial_1(ztune)
    try:
        page = show()
        assert page.text("h1 .badge") == "running" and "So far" in page.text(".kicker")
        assert len(page.marks("#history", "running")) == len(page.texts(".bar.running")) == 1
        page.check()
    finally:
        kill(process)
        ztune.run("stop")


def test_a_slow_node_and_the_requested_time_are_reported(ztune, show):
    run_study(ztune, local_spec("echo value: $((X + 1000))", trials=24, sampler="sobol", seed=1))
    assert "Nodes" not in show().texts(".advice h3")
    slow_down(ztune, "<b>gpu07")
    set_run(ztune, 0, booking={"seconds": 50})
    page = show()
    assert ztune.report()["node_effects"][0]["message"] in page.texts("#answer .advice li")
    assert "Of the 50.0s that they requested, they used 1.0s (2.0%)." in page.text("#timeline")
    page.check()


def test_the_outputs_of_the_best_trial_are_in_text_markdown_and_html(ztune, study, show):
    with change_database(ztune) as database:
        database.execute("UPDATE runs SET outputs = json_array('/ckpt/<b>' || trial, 's3://b/x')")
    path = f"/ckpt/<b>{study['best']['number']}"
    assert f"Outputs of the best trial:\n  {path}\n  s3://b/x\n" in ztune.run("report").stdout
    assert f"- `{path}`\n- `s3://b/x`\n" in ztune.run("report", "--format", "markdown").stdout
    page = show()
    assert page.texts(".advice code") == [path, "s3://b/x"]
    page.press("button.link", "3")
    assert "/ckpt/<b>3" in page.text("dialog[open]")
