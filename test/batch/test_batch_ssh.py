"""A login node that is driven through ssh."""

from opening import on
from sites import HOLD, START, VALUE, grid

pytestmark = on("ssh")

TALKATIVE = f"{START}seq 1000\n{HOLD}seq 1001 2000\n{VALUE}"


def assert_nothing_lost(site):
    assert site.outcomes() == [[500]]
    assert site.log(site.trials()[0]).split("\n") == [*map(str, range(1, 2001)), "value: 500", ""]
    assert site.submitted() == site.names()
    site.assert_clean()


def test_one_connection_serves_the_study_and_nothing_stays_on_the_host(site):
    site.study(VALUE, **{**grid(1, 2, 3, 4), "parallel": 2})
    assert site.outcomes() == [[1], [2], [3], [4]] and site.login.logins() == 1
    assert [path.name for path in site.work.iterdir()] == [".bash_profile"]
    assert not (site.ztune.folder / ".ztune-jobs").exists()


def test_a_script_that_is_only_on_the_host_is_read_there(site):
    (site.work / "project").mkdir()
    (site.work / "project/remote.sh").write_text(site.script(f"pwd\n{VALUE}"))
    [trial] = site.study(site.job("", script="remote.sh", workdir="~/project"))
    assert site.log(trial) == f"{site.work}/project\nvalue: 500\n"


def test_a_dropped_connection_is_made_again(site):
    site.start_held(TALKATIVE)
    for logins in (1, 2):
        site.login.drop_connections()
        site.until(lambda: site.login.logins() > logins)
    site.release()
    site.finish()
    assert_nothing_lost(site)


def test_a_connection_that_drops_during_a_submit_makes_no_second_job(site):
    site.commands.intercept("sbatch", """
        if [[ $* != *--test-only* ]] && first; then
          id=$(real "$@")
          for _ in {1..1000}; do [[ -e $here/dropped ]] && exec echo "$id"; sleep 0.2; done
        fi""")
    site.write_spec(TALKATIVE)
    site.start()
    site.until(site.queue)
    site.login.drop_connections()
    (site.commands.folder / "dropped").touch()
    site.release()
    site.finish()
    assert_nothing_lost(site)


def test_a_job_that_ends_while_the_host_is_away_is_collected(site):
    site.start_held(TALKATIVE)
    site.login.stop()
    site.release()
    site.until(lambda: site.queue() == [] and len(site.laptop.calls("ssh")) > 1)
    site.login.start()
    site.finish()
    assert_nothing_lost(site)


def test_a_refused_key_pauses_the_study(site):
    site.start_held(TALKATIVE)
    site.login.accept_key(False)
    site.login.drop_connections()
    assert "Permission denied" in site.finish(expect=4)
    assert "Permission denied" in site.run("resume", expect=4)
    site.login.accept_key(True)
    site.release()
    site.run("resume")
    assert_nothing_lost(site)


def test_the_report_needs_no_host(site):
    site.study(VALUE)
    site.login.stop()
    calls = site.laptop.calls("ssh")
    assert site.ztune.report()["best"]["value"] == 500
    assert "X=500" in site.ztune.run("best").stdout.replace("'", "")
    assert site.laptop.calls("ssh") == calls
