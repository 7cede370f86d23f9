"""Whole logs, from services that page, delay and mix them."""

import pytest

from cloud_sites import CLOUD, GRACE
from fake_cloud_jobs import Play
from opening import on
from sites import HOLD, VALUE, grid

pytestmark = on(*CLOUD)

MEAN = {"regex": "value: {number}", "direction": "minimize", "take": "mean"}


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def test_a_log_of_many_pages_and_empty_ones_is_whole_and_in_order(site):
    lines = [f"value: {i}" for i in range(1, 302)]
    site.cloud.page, site.cloud.empty_share = 20, 0.4
    site.fleet.script = lambda *_: Play(lines, 10)
    [trial] = site.study("train", objective=MEAN)
    assert site.log(trial) == text(lines) and trial["value"] == 151


def test_lines_that_arrive_after_the_jobs_end_count(site):
    lines = [f"value: {i}" for i in range(1, 42)]
    site.fleet.log_lag = 0.9 * GRACE
    site.fleet.script = lambda *_: Play(lines)
    trials = site.study("train", objective=MEAN, **grid(1, 2, 3))
    assert [(site.log(trial), trial["value"]) for trial in trials] == [(text(lines), 21)] * 3


def test_a_longer_grace_waits_for_a_longer_lag(site):
    site.fleet.log_lag = 4 * GRACE
    site.fleet.script = lambda *_: Play(["value: 999"] * 20 + ["value: 123"])
    job = site.job("train")
    job[site.kind]["grace"] = 5 * GRACE
    site.write_spec(job)
    assert "warning" not in site.run()
    assert site.outcomes() == [[123]] and len(site.log(site.trials()[0]).splitlines()) == 21


def test_a_log_that_grows_past_the_grace_is_read_again_at_the_studys_end(site):
    def script(job, _):
        if job.env["X"] == "456":
            site.fleet.reveal()
        return Play(["value: 999", f"value: {job.env['X']}"], 10)
    site.fleet.script, site.fleet.withheld = script, b"value: 123"
    site.write_spec("train", **{**grid(123, 456), "parallel": 1})
    assert "warning" in site.run()
    assert site.outcomes() == [[123], [456]] and site.ztune.report()["best"]["number"] == 0
    assert site.log(site.trials()[0]) == "value: 999\nvalue: 123\n"
    site.assert_ran_once()


def test_a_log_goes_on_after_a_kill_with_no_line_twice(site):
    site.cloud.page = 7
    site.start_held(f"seq 40\n{HOLD}seq 41 80; {VALUE}")
    saved = site.ztune.folder / "outputs/s/trial_0.txt"
    site.until(lambda: saved.exists() and saved.read_text())
    site.kill()
    site.release()
    site.run("resume")
    assert saved.read_text() == text([*range(1, 81), "value: 500"])


def test_jobs_whose_names_begin_alike_keep_their_own_logs(site):
    site.fleet.script = lambda job, _: Play([job.name, f"value: {job.env['X']}"])
    trials = site.study("train", **grid(*range(1, 13)))
    assert [site.log(one) for one in trials] == [
        text([one["job"], f"value: {x}"]) for x, one in enumerate(trials, 1)]


def test_a_job_that_prints_nothing_has_no_match(site):
    site.study(": $X", expect=1)
    assert site.outcomes() == [["no_match"]]


@pytest.mark.parametrize("logs, printers, machine", [
    ("auto", (0, 1, 2), 0), ("auto", (2,), 2), ("last", (0, 1, 2), 2), ("first", (2,), None)])
def test_of_several_machines_the_first_or_the_last_is_read(site, logs, printers, machine):
    site.fleet.script = lambda _, n: Play([f"machine {n}"] + [f"value: {n + 1}"] * (n in printers))
    job = site.job("train", machines=3)
    job[site.kind]["logs"] = logs
    [trial] = site.study(job, expect=int(machine is None))
    if machine is None:
        assert site.outcomes() == [["no_match"]]
    else:
        assert site.log(trial) == f"machine {machine}\nvalue: {machine + 1}\n"
        assert trial["value"] == machine + 1


def test_a_crash_on_another_machine_fails_the_trial(site):
    site.fleet.script = lambda _, n: Play(["value: 1"], 5 * n, 3 * n)
    [trial] = site.study(site.job("train", machines=2), expect=1)
    assert site.outcomes() == [["exit_code"]] and "exit code 3" in trial["message"]
