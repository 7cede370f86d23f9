"""Tests studies that reach a login node through ssh."""

from backend_setup import on
from backends import HOLD, START, VALUE, grid

pytestmark = on("ssh")

TALKATIVE = f"{START}seq 1000\n{HOLD}seq 1001 2000\n{VALUE}"


def assert_nothing_lost(backend):
    assert backend.outcomes() == [[500]]
    assert backend.log(backend.trials()[0]).split("\n") == [*map(str, range(1, 2001)), "value: 500",
                                                            ""]
    assert backend.submitted() == backend.names()
    backend.assert_clean()


def test_one_connection_serves_the_study_and_nothing_stays_on_the_host(backend):
    backend.study(VALUE, **{**grid(1, 2, 3, 4), "parallel": 2})
    assert backend.outcomes() == [[1], [2], [3], [4]] and backend.login.logins() == 1
    assert [path.name for path in backend.work.iterdir()] == [".bash_profile"]
    assert not (backend.ztune.folder / ".ztune-jobs").exists()


def test_a_script_that_is_only_on_the_host_is_read_there(backend):
    (backend.work / "project").mkdir()
    (backend.work / "project/remote.sh").write_text(backend.script(f"pwd\n{VALUE}"))
    [trial] = backend.study(backend.job("", script="remote.sh", workdir="~/project"))
    assert backend.log(trial) == f"{backend.work}/project\nvalue: 500\n"


def test_a_dropped_connection_is_made_again(backend):
    backend.start_held(TALKATIVE)
    for logins in (1, 2):
        backend.login.drop_connections()
        backend.until(lambda: backend.login.logins() > logins)
    backend.release()
    backend.finish()
    assert_nothing_lost(backend)


def test_a_connection_that_drops_during_a_submit_makes_no_second_job(backend):
    backend.commands.intercept("sbatch", """
        if [[ $* != *--test-only* ]] && first; then
          id=$(real "$@")
          for _ in {1..1000}; do [[ -e $here/dropped ]] && exec echo "$id"; sleep 0.2; done
        fi""")
    backend.write_spec(TALKATIVE)
    backend.start()
    backend.until(backend.queue)
    backend.login.drop_connections()
    (backend.commands.folder / "dropped").touch()
    backend.release()
    backend.finish()
    assert_nothing_lost(backend)


def test_a_job_that_ends_while_the_host_is_away_is_collected(backend):
    backend.start_held(TALKATIVE)
    backend.login.stop()
    backend.release()
    backend.until(lambda: backend.queue() == [] and len(backend.laptop.calls("ssh")) > 1)
    backend.login.start()
    backend.finish()
    assert_nothing_lost(backend)


def test_a_refused_key_pauses_the_study(backend):
    backend.start_held(TALKATIVE)
    backend.login.accept_key(False)
    backend.login.drop_connections()
    assert "Permission denied" in backend.finish(expect=4)
    assert "Permission denied" in backend.run("resume", expect=4)
    backend.login.accept_key(True)
    backend.release()
    backend.run("resume")
    assert_nothing_lost(backend)


def test_the_report_needs_no_host(backend):
    backend.study(VALUE)
    backend.login.stop()
    calls = backend.laptop.calls("ssh")
    assert backend.ztune.report()["best"]["value"] == 500
    assert "X=500" in backend.ztune.run("best").stdout.replace("'", "")
    assert backend.laptop.calls("ssh") == calls
