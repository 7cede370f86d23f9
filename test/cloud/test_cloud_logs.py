"""ztune reads complete logs from services that paginate, delay and interleave them."""

import pytest

from backend_setup import on
from backends import HOLD, VALUE, grid
from cloud_backends import CLOUD, GRACE
from fake_cloud_jobs import FakeRun

pytestmark = on(*CLOUD)

MEAN = {"regex": "value: {number}", "direction": "minimize", "take": "mean"}


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def test_a_log_of_many_pages_and_empty_ones_is_complete_and_in_order(backend):
    lines = [f"value: {i}" for i in range(1, 302)]
    backend.cloud.page, backend.cloud.empty_share = 20, 0.4
    backend.fleet.script = lambda *_: FakeRun(lines, 10)
    [trial] = backend.study("train", objective=MEAN)
    assert backend.log(trial) == text(lines) and trial["value"] == 151


def test_lines_that_arrive_after_the_jobs_end_count(backend):
    lines = [f"value: {i}" for i in range(1, 42)]
    backend.fleet.log_lag = 0.9 * GRACE
    backend.fleet.script = lambda *_: FakeRun(lines)
    trials = backend.study("train", objective=MEAN, **grid(1, 2, 3))
    assert [(backend.log(trial), trial["value"]) for trial in trials] == [(text(lines), 21)] * 3


def test_a_longer_grace_waits_for_a_longer_lag(backend):
    backend.fleet.log_lag = 4 * GRACE
    backend.fleet.script = lambda *_: FakeRun(["value: 999"] * 20 + ["value: 123"])
    job = backend.job("train")
    job[backend.kind]["grace"] = 5 * GRACE
    backend.write_spec(job)
    assert "warning" not in backend.run()
    assert backend.outcomes() == [[123]] and len(
        backend.log(backend.trials()[0]).splitlines()) == 21


def test_a_log_that_grows_past_the_grace_is_read_again_at_the_studys_end(backend):
    def script(job, _):
        if job.env["X"] == "456":
            backend.fleet.reveal()
        return FakeRun(["value: 999", f"value: {job.env['X']}"], 10)
    backend.fleet.script, backend.fleet.withheld = script, b"value: 123"
    backend.write_spec("train", **{**grid(123, 456), "parallel": 1})
    assert "warning" in backend.run()
    assert backend.outcomes() == [[123], [456]] and backend.ztune.report()["best"]["number"] == 0
    assert backend.log(backend.trials()[0]) == "value: 999\nvalue: 123\n"
    backend.assert_ran_once()


def test_a_log_goes_on_after_a_kill_with_no_line_twice(backend):
    backend.cloud.page = 7
    backend.start_held(f"seq 40\n{HOLD}seq 41 80; {VALUE}")
    saved = backend.ztune.folder / "outputs/s/trial_0.txt"
    backend.until(lambda: saved.exists() and saved.read_text())
    backend.kill()
    backend.release()
    backend.run("resume")
    assert saved.read_text() == text([*range(1, 81), "value: 500"])


def test_jobs_whose_names_begin_alike_keep_their_own_logs(backend):
    backend.fleet.script = lambda job, _: FakeRun([job.name, f"value: {job.env['X']}"])
    trials = backend.study("train", **grid(*range(1, 13)))
    assert [backend.log(one) for one in trials] == [
        text([one["job"], f"value: {x}"]) for x, one in enumerate(trials, 1)]


def test_a_job_that_prints_nothing_has_no_match(backend):
    backend.study(": $X", expect=1)
    assert backend.outcomes() == [["no_match"]]


@pytest.mark.parametrize("logs, printers, machine", [
    ("auto", (0, 1, 2), 0), ("auto", (2,), 2), ("last", (0, 1, 2), 2), ("first", (2,), None)])
def test_of_several_machines_the_first_or_the_last_is_read(backend, logs, printers, machine):
    backend.fleet.script = lambda _, n: FakeRun(
        [f"machine {n}"] + [f"value: {n + 1}"] * (n in printers))
    job = backend.job("train", machines=3)
    job[backend.kind]["logs"] = logs
    [trial] = backend.study(job, expect=int(machine is None))
    if machine is None:
        assert backend.outcomes() == [["no_match"]]
    else:
        assert backend.log(trial) == f"machine {machine}\nvalue: {machine + 1}\n"
        assert trial["value"] == machine + 1


def test_a_crash_on_another_machine_fails_the_trial(backend):
    backend.fleet.script = lambda _, n: FakeRun(["value: 1"], 5 * n, 3 * n)
    [trial] = backend.study(backend.job("train", machines=2), expect=1)
    assert backend.outcomes() == [["exit_code"]] and "exit code 3" in trial["message"]


def test_a_saved_log_that_was_deleted_does_not_change_its_value(backend):
    def script(job, _):
        if job.env["X"] == "456":
            [log] = backend.ztune.folder.glob("outputs/*/trial_0*")
            log.unlink()
        return FakeRun([f"value: {job.env['X']}"])
    backend.fleet.script = script
    backend.write_spec("train", **{**grid(123, 456), "parallel": 1})
    backend.run()
    assert backend.outcomes() == [[123], [456]]
