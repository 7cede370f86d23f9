"""ztune polls and cancels each job on the Slurm cluster that it was submitted to."""

import pytest

from backend_setup import on
from backends import HELD, START, VALUE, grid


def default_to_another_cluster(backend, joined=True):
    """Makes the commands reach an empty cluster, `a`. The real one, `testbed`, then needs `-M`.

    Real clusters are joined by an accounting database. Without one, `-M` fails.
    """
    backend.commands.intercept("scontrol", "echo 'ClusterName             = a'; exit")
    for command in ("squeue", "scancel"):
        backend.commands.intercept(command, f"""
            [[ " $* " == *" -M testbed "* ]] || exit 0
            {str(joined).lower()} || {{ echo "error: 'testbed' can't be reached now" >&2; exit 1; }}
            words=()
            while (($#)); do [[ $1 == -M ]] && shift 2 || {{ words+=("$1"); shift; }}; done
            set -- "${{words[@]}}" """)


def send_to_testbed(backend, then):
    backend.commands.intercept("sbatch", f"""
        unset SBATCH_CLUSTERS
        id=$(grep -v -e --cluster "${{@: -1}}" | real "${{@:1:$#-1}}") || exit
        {then}""")


@on("slurm")
@pytest.mark.parametrize("directive, variable, answer", [
    ("--nice=0", "", 'echo "$id;testbed"; exit'),  # as when a Slurm plugin chooses the cluster
    ("--cluster=testbed", "", "echo Socket timed out >&2; exit 1"),
    ("--cluster=a", "testbed", "echo Socket timed out >&2; exit 1"),
], ids=["named by sbatch", "directive and lost answer", "variable and lost answer"])
def test_a_job_on_another_cluster_is_followed_and_stopped_there(backend, directive, variable,
                                                                answer):
    default_to_another_cluster(backend)
    send_to_testbed(backend, answer)
    backend.ztune.env["SBATCH_CLUSTERS"] = variable
    backend.set_busy(True)
    backend.write_spec(backend.job(HELD, directive))
    backend.start()
    backend.until(lambda: sum("-O" in call.words for call in backend.commands.calls("squeue")) > 1)
    backend.set_busy(False)
    backend.until((backend.work / "held").exists)
    backend.kill()
    del backend.ztune.env["SBATCH_CLUSTERS"]
    assert "Removed 1 job" in backend.run("stop")
    assert len(backend.submitted()) == 1 and backend.outcomes() == [["cancelled"]]
    backend.assert_clean()


@on("slurm")
def test_stop_on_the_login_host_of_an_unrelated_cluster_fails_and_says_why(backend):
    backend.set_busy(True)
    backend.write_spec(START + VALUE, **grid(7))
    backend.start()
    backend.until(lambda: backend.queue() and any(
        "-O" in call.words for call in backend.commands.calls("squeue")[1:]))
    backend.kill()
    default_to_another_cluster(backend, joined=False)
    errors = backend.run("stop", expect=4)
    assert "sent to the cluster testbed" in errors and "Removed" not in errors
    assert backend.queue() == backend.names()
    for command in ("scontrol", "squeue", "scancel"):
        backend.commands.intercept(command, "")
    backend.ztune.env["SLURM_CLUSTERS"] = "elsewhere"
    assert "Removed 1 job" in backend.run("stop")
    backend.assert_clean(ran=[])
