"""The HTML report, in a real browser, shows the numbers that ztune measured and compared."""

import json
import re

import pytest

from job_histories import set_run
from local_specs import local_spec, run_study
from report_page import Page, start_browser

BATCHES = {"x": {"choices": [32, 64, 128, 256], "default": 32}}
SPEED = {"regex": "speed {number}", "direction": "maximize", "name": "throughput", "unit": "it/s"}

# The best batch size is 6 times as fast as the baseline, and its loss is 2.6 times as high.
FAST = local_spec(
    "echo speed ${{ x * 5 + 40 + (70 if trial.repeat == 0 else trial.repeat - 2) - "
    "(120 if x == 256 else 0) }} loss ${{ 1.3 if x == 256 else 0.5 }}",
    parameters=BATCHES, objective=SPEED, sampler="grid", trials=4, confirm=3,
    metrics={"loss": {"regex": "loss {number}", "min": 0.1, "max": 2}})

# The largest batch size meets the bound in its first run, and violates it in its second repeat.
BOUND = local_spec(
    "echo speed ${{ x * 5 + trial.repeat }} accuracy "
    "${{ 0.8 if x == 256 and trial.repeat == 2 else (950 - x / 3.2 - 10 * trial.repeat) / 1000 }}",
    parameters=BATCHES, objective=SPEED, sampler="grid", trials=4, confirm=3,
    metrics={"accuracy": {"regex": "accuracy {number}", "min": 0.85}})


@pytest.fixture(scope="module")
def browser():
    driver = start_browser()
    yield driver
    driver.quit()


@pytest.fixture
def show(browser, ztune):
    def open_page():
        ztune.run("report", "-o", "report.html")
        return Page(browser, ztune.folder / "report.html")
    return open_page


def number_of(report, x):
    return next(trial["number"] for trial in report["trials"] if trial["params"]["x"] == x)


def metric_rows(page):
    return page.each(".metrics tr", "[...e.cells].map(cell => cell.innerText)")


def test_a_repeat_shows_its_own_value_under_the_pointer(ztune, show):
    report = run_study(ztune, FAST)
    page = show()
    page.resize(1280)
    page.point_at(".repeats svg", page.marks(".repeats", "best")[-1])
    assert page.each("#tip", "e.hidden") == [False]
    title, = page.texts("#tip b")
    repeat = int(re.match(rf"Trial {report['best']['number']}, repeat (\d)", title)[1])
    assert page.texts("#tip dd") == [f"{1198 + repeat} it/s", "1.3"]
    for mark, value in zip(page.marks(".repeats", "baseline"), (199, 200, 201), strict=True):
        page.point_at(".repeats svg", mark)
        assert page.texts("#tip dd")[0] == f"{value} it/s"


def test_the_metrics_of_the_best_trial_are_the_means_of_its_repeats(ztune, show):
    report = run_study(ztune, BOUND)
    page = show()
    assert report["trials"][report["best"]["number"]]["metrics"] == {"accuracy": 0.91}
    assert "The values above are these means" in page.text(".repeats")
    assert metric_rows(page)[1] == ["accuracy\n≥ 0.85", "0.89", "0.92", "3.3% lower"]
    assert "accuracy: 0.89 (was 0.92), 3.3% lower" in report["stdout"]
    page.check()


def test_a_finalist_that_broke_a_bound_in_a_repeat_is_disqualified_everywhere(ztune, show):
    report = run_study(ztune, BOUND)
    number = number_of(report, 256)
    page = show()
    row = page.column("throughput (it/s)").index("1280")
    assert page.column("state")[row] == "disqualified"
    assert "in repeat 2, accuracy is 0.8" in page.column("note")[row]

    (_, excluded), = page.marks("#history", "disqualified")
    (_, best), = page.marks("#history", "best")
    line = page.each("#history svg[role] .line.best", "e.getAttribute('d')")[0]
    assert min(map(float, re.findall(r"V([\d.]+)", line))) == best > excluded
    assert len(page.marks("#slices", "disqualified")) == 1
    assert len(page.lines("#parallel", "disqualified")) == 1
    assert len(page.marks(".repeats", "disqualified")) == 2
    assert page.texts("#timeline .bar.disqualified")

    page.point_at("#history svg[role]", page.marks("#history", "disqualified")[0])
    assert "disqualified" in page.text("#tip")
    page.press("#trials .link", str(number))
    assert "disqualified" in page.text("dialog[open] .note")
    assert "0.8" in page.texts("dialog .out-of-bounds")


@pytest.mark.parametrize("width, height", [(1280, 800), (390, 720)])
def test_a_metric_regression_is_visible_at_every_width(ztune, show, width, height):
    run_study(ztune, FAST)
    page = show()
    page.resize(width, height)
    assert page.text(".headline") == "6.0 times the baseline"
    assert page.each(".regression", "e.innerText") == ["loss is 2.6 times the baseline."]
    assert page.each(".regression", "e.getBoundingClientRect().bottom")[0] < height
    assert len(set(page.each(".regression, .verdict", "getComputedStyle(e).backgroundColor"))) == 2
    assert metric_rows(page) == [["metric", "best", "baseline", "change"],
                                 ["loss\n≥ 0.1, ≤ 2", "1.3", "0.5", "2.6 times"]]
    assert page.texts(".winner tbody th") == ["x"]
    assert max(page.each(".metrics td", "e.getBoundingClientRect().right")) < width
    page.check()


def test_a_pruned_curve_passes_through_the_number_in_its_note(ztune, show):
    # Trial 2 leads until its sixth reading, where its running average is below its value.
    command = """for i in 1 2 3 4 5 6 7 8 9; do
        if [ $X$i = 96 ]; then echo value: 119; sleep 60
        else echo value: $((150 - X - i * i * 3)); fi; done"""
    report = run_study(ztune, local_spec(
        command, parameters={"x": [1, 2, 9]}, sampler="grid", trials=3,
        stop_early={"rule": "median", "start": 6, "min_trials": 2}))
    assert report["trials"][2]["message"].startswith("92.5 at reading 6 ")
    page = show()

    def end_of_pruned_curve():
        ticks = page.each("#curves .axis.y text", "[+e.textContent, e.getAttribute('y') - 4]")
        (low, bottom), (high, top) = ticks[0], ticks[-1]
        (_, y), = page.marks("#curves", "pruned")
        return low + (high - low) * (y - bottom) / (top - bottom)

    assert end_of_pruned_curve() == pytest.approx(92.5, abs=0.2)
    assert "running average" in page.text("#curves .title")
    page.point_at("#curves svg[role]", page.marks("#curves", "pruned")[0])
    assert page.texts("#tip dd")[:2] == ["92.5", "119"] and "92.5 at reading 6" in page.text("#tip")
    page.press("#curves .switcher button", "value")
    assert end_of_pruned_curve() == pytest.approx(119, abs=0.2)
    assert "note quotes the running average" in page.text("#curves .note")
    page.check()


@pytest.mark.parametrize("pause, words", [(0, "40 s elapsed"),
                                          (3600, "38 s elapsed, without pauses")])
def test_the_header_gives_the_length_of_the_timeline(ztune, show, pause, words):
    run_study(ztune, local_spec("echo value: $X", trials=6))
    for trial in range(6):
        start = 7 * trial + (pause if trial > 2 else 0)
        set_run(ztune, trial, submitted=start, started=start, finished=start + 5)
    page = show()
    assert page.text("header p").endswith(" · " + words)
    ticks = dict(page.each("#timeline .axis.x text", "[e.textContent, +e.getAttribute('x')]"))
    right = page.each("#timeline .axis.x .edge", "e.getBBox().x + e.getBBox().width")[0]
    assert 10 * (right - ticks["0"]) / (ticks["10 s"] - ticks["0"]) == pytest.approx(
        int(words[:2]), abs=0.1)
    assert "In total, 6 jobs spent 30 s running" in page.text("#timeline .lead")


def test_every_plot_of_the_objective_names_it_and_its_unit(ztune, show):
    run_study(ztune, local_spec(
        "echo speed 1; echo speed ${{ x + y }}", objective=SPEED, trials=8, confirm=1,
        sampler="sobol", seed=1, parameters={
            name: {"type": "int", "low": 1, "high": 99, "default": 1} for name in "xy"}))
    page = show()
    for part in (".kicker", ".repeats", "#history", "#slices", "#contour", "#parallel", "#curves",
                 "#trials thead", "footer"):
        assert "throughput (it/s)" in page.text(part), part
    page.check()


def test_the_leaders_can_be_told_apart_and_no_gain_is_rounded_to_100_percent(ztune, show):
    run_study(ztune, local_spec(
        "echo value: ${{ 1000 if x == 32 else 0.12345678 + x / 1e12 }}", parameters=BATCHES,
        sampler="grid", trials=4))
    page = show()
    assert page.text(".headline") == "99.99% better than the baseline"
    assert len(set(page.column("value"))) == 4


def test_the_curves_are_in_the_unit_of_the_study(ztune, show):
    run_study(ztune, local_spec(
        "if [ $X = 1 ]; then printf 'time: 950 ms\\ntime: 900 ms\\n'; "
        "else printf 'time: 1.5 s\\ntime: 1.2 s\\n'; fi",
        parameters={"x": [1, 2]}, sampler="grid", trials=2,
        objective={"regex": "time: {number}", "direction": "minimize"}))
    page = show()
    lines = json.loads(page.text("#data"))["curves"]["series"][0]["lines"]
    assert [line["values"] for line in lines] == [[950, 900], [1500, 1200]]
    assert "time (ms) at each reading" in page.texts("#curves .title")
