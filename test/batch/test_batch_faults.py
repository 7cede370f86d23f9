"""A faulty scheduler or file system neither loses a trial nor runs one twice."""

import time

import pytest

from backend_setup import SLURM_NO_HISTORY, PBS, on
from backends import HELD, START, VALUE, WAIT, grid

NO_ANSWER = {
    "slurm": "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation",
    "pbs": "qsub: End of File"}


def submits(backend):
    return sum("--test-only" not in call.words
               for call in backend.commands.calls(backend.submit_command))


def polls(backend):
    return len(backend.commands.calls(backend.status_command))


def assert_undisturbed(backend, *values):
    assert backend.outcomes() == [[value] for value in values]
    backend.assert_clean()


def lose_an_answer(backend, meanwhile=":"):
    backend.commands.intercept(backend.submit_command, f"""
        if [[ $* != *--test-only* ]] && first; then
          real "$@" >/dev/null; {meanwhile}; echo '{NO_ANSWER[backend.kind]}' >&2; exit 1
        fi""")


@on("slurm", "ssh", *PBS)
def test_a_submit_that_failed_although_it_worked_is_not_repeated(backend):
    if backend.kind == "pbs":
        backend.pbs.lost_answers = 1
    else:
        lose_an_answer(backend)
    backend.set_busy(True)
    backend.write_spec(START + VALUE)
    backend.start()
    backend.until(backend.queue)
    before = polls(backend)
    backend.until(lambda: polls(backend) >= before + 3)
    backend.set_busy(False)
    backend.finish()
    assert backend.submitted() == backend.names()
    assert_undisturbed(backend, 500)


@on("slurm", "pbs")
def test_a_submit_that_prints_no_id_is_not_repeated(backend):
    backend.commands.intercept(backend.submit_command, 'real "$@" >/dev/null; echo Thank you; exit')
    backend.study(START + VALUE)
    assert backend.submitted() == backend.names()
    assert_undisturbed(backend, 500)


@on(SLURM_NO_HISTORY, "pbs")
def test_a_submit_that_fails_after_its_job_was_forgotten_is_not_repeated(backend):
    listed = backend.pick('"$here/squeue" -h -t all', '"$here/qselect"')
    lose_an_answer(backend, f'while [[ $({listed}) ]]; do sleep 0.5; done')
    backend.study(START + VALUE)
    assert submits(backend) == 1
    assert_undisturbed(backend, 500)


@on("slurm", "pbs")
def test_a_submit_that_arrives_after_its_successor_does_not_run_the_script_twice(backend):
    # The first submission and its script are delayed until the test releases them.
    backend.commands.intercept(backend.submit_command, """
        if [[ $* != *--test-only* ]] && first; then
          cp "${@: -1}" "$here/late.sh"
          (for _ in {1..1000}; do [[ -e $here/arrive ]] && break; sleep 0.2; done
           real "${@:1:$#-1}" "$here/late.sh") &>/dev/null </dev/null &
          echo '%s' >&2; exit 1
        fi""" % NO_ANSWER[backend.kind])
    backend.start_held()
    (backend.commands.folder / "arrive").touch()
    backend.until(lambda: len(backend.submitted()) == 2 and len(backend.queue()) == 1)
    backend.release()
    backend.finish()
    assert backend.log(backend.trials()[0]) == "before\nvalue: 500\n"
    assert backend.trials()[0]["value"] == 500
    backend.assert_clean(ran=backend.names()[-1:])


@on("slurm", "pbs")
def test_a_submit_limit_means_wait(backend):
    if backend.kind == "pbs":
        backend.pbs.max_jobs = 2
    else:
        # Real limits need an accounting database.
        backend.commands.intercept("sbatch", """
            exec 7>"$here/lock"; flock 7
            if (($("$here/squeue" -h | wc -l) >= 2)); then
              echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2
              echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS" \\
                "policy (job submit limit, user's size and/or time limits)" >&2
              exit 1
            fi""")
    backend.write_spec(f"{START}{WAIT}\n{VALUE}", retries=0, **grid(1, 2, 3, 4))
    backend.start()
    backend.until(lambda: len(backend.starts()) == 2 and submits(backend) > 2)
    backend.release()
    backend.finish()
    assert [trial["value"] for trial in backend.trials()] == [1, 2, 3, 4]
    backend.assert_clean(ran=[trial["job"] for trial in backend.trials()])


@on("pbs")
def test_a_limit_that_other_jobs_have_filled_means_wait_too(backend):
    backend.pbs.max_jobs = 0
    backend.write_spec(START + VALUE)
    backend.start()
    backend.until(lambda: backend.pbs.refusals)
    backend.pbs.max_jobs = None
    backend.finish()
    assert backend.trials()[0]["value"] == 500


@on("slurm", *PBS)
def test_a_scheduler_that_does_not_answer_for_a_while_has_not_lost_the_job(backend):
    backend.start_held(**{**grid(1, 2), "parallel": 1})
    if backend.kind == "pbs":
        backend.pbs.down = True
    else:
        backend.commands.intercept("squeue", "echo 'slurm_load_jobs error: Unable to contact slurm"
                                             " controller (connect failure)' >&2; exit 1")
    before = polls(backend)
    backend.until(lambda: polls(backend) >= before + 3)
    if backend.kind == "pbs":
        backend.pbs.down = False
    else:
        backend.commands.intercept("squeue", "")
    backend.release()
    backend.finish()
    assert_undisturbed(backend, 1, 2)


@on("pbs")
def test_a_server_that_is_down_from_the_start_pauses_the_study(backend):
    backend.pbs.down = True
    backend.write_spec(START + VALUE)
    assert "cannot connect to server" in backend.run(expect=4)
    backend.pbs.down = False
    backend.run()
    assert_undisturbed(backend, 500)


@on("slurm", "ssh", *PBS)
def test_one_rate_limited_status_call_serves_all_jobs(backend):
    backend.write_spec(f"{START}{WAIT}\n{VALUE}", **grid(*range(1, 9)))
    began = time.time()
    backend.start()
    backend.until(lambda: len(backend.starts()) == 8)
    time.sleep(6)
    backend.release()
    backend.finish()
    # Each job asks once whether it was preempted, and ztune once for the cluster's name.
    assert len(backend.commands.calls("scontrol")) <= 9
    calls = backend.commands.calls("squeue", "sacct", "qstat", "qselect")
    # One extra call may be needed to learn that PBS keeps no history.
    assert 2 <= len(calls) <= (time.time() - began) / 2 + 2, [call.command for call in calls]


@on("slurm", "ssh", *PBS)
@pytest.mark.parametrize("late", [["end", "log"], ["log"]], ids="+".join)
def test_files_that_show_up_late_are_waited_for(backend, late):
    backend.start_held(f"echo 'value: 1'\n{HELD}")
    backend.kill()
    backend.release()
    backend.until(lambda: backend.queue() == [])
    [folder] = backend.folders()
    whole = {name: (folder / name).read_bytes() for name in late}
    (folder / "log").write_text("value: 1\nbefore\n")
    if "end" in late:
        (folder / "end").unlink()
    before = polls(backend)
    backend.start()
    backend.until(lambda: polls(backend) > before)
    for name in late:
        time.sleep(3)
        (folder / "arriving").write_bytes(whole[name])
        (folder / "arriving").rename(folder / name)
    backend.finish()
    assert backend.log(backend.trials()[0]) == "value: 1\nbefore\nvalue: 500\n"
    assert_undisturbed(backend, 500)
