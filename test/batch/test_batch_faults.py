"""A scheduler or a file system that misbehaves costs no trial, and runs none twice."""

import time

import pytest

from opening import FORGETFUL, PBS, on
from sites import HELD, START, VALUE, WAIT, grid

NO_ANSWER = {
    "slurm": "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation",
    "pbs": "qsub: End of File"}


def submits(site):
    return sum("--test-only" not in call.words for call in site.commands.calls(site.submit_command))


def polls(site):
    return len(site.commands.calls(site.status_command))


def assert_undisturbed(site, *values):
    assert site.outcomes() == [[value] for value in values]
    site.assert_clean()


def lose_an_answer(site, meanwhile=":"):
    site.commands.intercept(site.submit_command, f"""
        if [[ $* != *--test-only* ]] && first; then
          real "$@" >/dev/null; {meanwhile}; echo '{NO_ANSWER[site.kind]}' >&2; exit 1
        fi""")


@on("slurm", "ssh", *PBS)
def test_a_submit_that_failed_although_it_worked_is_not_repeated(site):
    if site.kind == "pbs":
        site.pbs.lost_answers = 1
    else:
        lose_an_answer(site)
    site.set_busy(True)
    site.write_spec(START + VALUE)
    site.start()
    site.until(site.queue)
    before = polls(site)
    site.until(lambda: polls(site) >= before + 3)
    site.set_busy(False)
    site.finish()
    assert site.submitted() == site.names()
    assert_undisturbed(site, 500)


@on("slurm", "pbs")
def test_a_submit_that_prints_no_id_is_not_repeated(site):
    site.commands.intercept(site.submit_command, 'real "$@" >/dev/null; echo Thank you; exit')
    site.study(START + VALUE)
    assert site.submitted() == site.names()
    assert_undisturbed(site, 500)


@on(FORGETFUL, "pbs")
def test_nor_is_one_that_fails_only_when_its_job_has_been_forgotten(site):
    listed = site.pick('"$here/squeue" -h -t all', '"$here/qselect"')
    lose_an_answer(site, f'while [[ $({listed}) ]]; do sleep 0.5; done')
    site.study(START + VALUE)
    assert submits(site) == 1
    assert_undisturbed(site, 500)


@on("slurm", "pbs")
def test_a_submit_that_arrives_after_its_successor_does_not_run_the_script_twice(site):
    # The first request is kept on its way, with its script, until the test lets it go on.
    site.commands.intercept(site.submit_command, """
        if [[ $* != *--test-only* ]] && first; then
          cp "${@: -1}" "$here/late.sh"
          (for _ in {1..1000}; do [[ -e $here/arrive ]] && break; sleep 0.2; done
           real "${@:1:$#-1}" "$here/late.sh") &>/dev/null </dev/null &
          echo '%s' >&2; exit 1
        fi""" % NO_ANSWER[site.kind])
    site.start_held()
    (site.commands.folder / "arrive").touch()
    site.until(lambda: len(site.submitted()) == 2 and len(site.queue()) == 1)
    site.release()
    site.finish()
    assert site.log(site.trials()[0]) == "before\nvalue: 500\n"
    assert site.trials()[0]["value"] == 500
    site.assert_clean(ran=site.names()[-1:])


@on("slurm", "pbs")
def test_a_submit_limit_means_wait(site):
    if site.kind == "pbs":
        site.pbs.max_jobs = 2
    else:
        # Real limits need an accounting database.
        site.commands.intercept("sbatch", """
            exec 7>"$here/lock"; flock 7
            if (($("$here/squeue" -h | wc -l) >= 2)); then
              echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2
              echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS" \\
                "policy (job submit limit, user's size and/or time limits)" >&2
              exit 1
            fi""")
    site.write_spec(f"{START}{WAIT}\n{VALUE}", retries=0, **grid(1, 2, 3, 4))
    site.start()
    site.until(lambda: len(site.starts()) == 2 and submits(site) > 2)
    site.release()
    site.finish()
    assert [trial["value"] for trial in site.trials()] == [1, 2, 3, 4]
    site.assert_clean(ran=[trial["job"] for trial in site.trials()])


@on("pbs")
def test_a_limit_that_other_jobs_have_filled_means_wait_too(site):
    site.pbs.max_jobs = 0
    site.write_spec(START + VALUE)
    site.start()
    site.until(lambda: site.pbs.refusals)
    site.pbs.max_jobs = None
    site.finish()
    assert site.trials()[0]["value"] == 500


@on("slurm", *PBS)
def test_a_scheduler_that_does_not_answer_for_a_while_has_not_lost_the_job(site):
    site.start_held(**{**grid(1, 2), "parallel": 1})
    if site.kind == "pbs":
        site.pbs.down = True
    else:
        site.commands.intercept("squeue", "echo 'slurm_load_jobs error: Unable to contact slurm"
                                          " controller (connect failure)' >&2; exit 1")
    before = polls(site)
    site.until(lambda: polls(site) >= before + 3)
    if site.kind == "pbs":
        site.pbs.down = False
    else:
        site.commands.intercept("squeue", "")
    site.release()
    site.finish()
    assert_undisturbed(site, 1, 2)


@on("pbs")
def test_a_server_that_is_down_from_the_start_pauses_the_study(site):
    site.pbs.down = True
    site.write_spec(START + VALUE)
    assert "cannot connect to server" in site.run(expect=4)
    site.pbs.down = False
    site.run()
    assert_undisturbed(site, 500)


@on("slurm", "ssh", *PBS)
def test_one_status_call_serves_all_jobs_at_a_polite_rate(site):
    site.write_spec(f"{START}{WAIT}\n{VALUE}", **grid(*range(1, 9)))
    began = time.time()
    site.start()
    site.until(lambda: len(site.starts()) == 8)
    time.sleep(6)
    site.release()
    site.finish()
    # Each job asks once whether it was preempted, and ztune once for the cluster's name.
    assert len(site.commands.calls("scontrol")) <= 9
    calls = site.commands.calls("squeue", "sacct", "qstat", "qselect")
    # One more may find that PBS keeps no history.
    assert 2 <= len(calls) <= (time.time() - began) / 2 + 2, [call.command for call in calls]


@on("slurm", "ssh", *PBS)
@pytest.mark.parametrize("late", [["end", "log"], ["log"]], ids="+".join)
def test_files_that_show_up_late_are_waited_for(site, late):
    site.start_held(f"echo 'value: 1'\n{HELD}")
    site.kill()
    site.release()
    site.until(lambda: site.queue() == [])
    [folder] = site.folders()
    whole = {name: (folder / name).read_bytes() for name in late}
    (folder / "log").write_text("value: 1\nbefore\n")
    if "end" in late:
        (folder / "end").unlink()
    before = polls(site)
    site.start()
    site.until(lambda: polls(site) > before)
    for name in late:
        time.sleep(3)
        (folder / "arriving").write_bytes(whole[name])
        (folder / "arriving").rename(folder / name)
    site.finish()
    assert site.log(site.trials()[0]) == "value: 1\nbefore\nvalue: 500\n"
    assert_undisturbed(site, 500)
