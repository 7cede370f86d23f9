"""Each job is asked about, and stopped, on the Slurm cluster that it was sent to."""

import pytest

from opening import on
from sites import HELD, START, VALUE, grid


def stand_on_another_cluster(site, joined=True):
    """Makes the commands reach an empty cluster, `a`. The real one, `testbed`, then needs `-M`.

    Real clusters are joined by an accounting database. Without one, `-M` fails.
    """
    site.commands.intercept("scontrol", "echo 'ClusterName             = a'; exit")
    for command in ("squeue", "scancel"):
        site.commands.intercept(command, f"""
            [[ " $* " == *" -M testbed "* ]] || exit 0
            {str(joined).lower()} || {{ echo "error: 'testbed' can't be reached now" >&2; exit 1; }}
            words=()
            while (($#)); do [[ $1 == -M ]] && shift 2 || {{ words+=("$1"); shift; }}; done
            set -- "${{words[@]}}" """)


def send_to_testbed(site, then):
    site.commands.intercept("sbatch", f"""
        unset SBATCH_CLUSTERS
        id=$(grep -v -e --cluster "${{@: -1}}" | real "${{@:1:$#-1}}") || exit
        {then}""")


@on("slurm")
@pytest.mark.parametrize("directive, variable, answer", [
    ("--nice=0", "", 'echo "$id;testbed"; exit'),  # as when a site's plugin chooses the cluster
    ("--cluster=testbed", "", "echo Socket timed out >&2; exit 1"),
    ("--cluster=a", "testbed", "echo Socket timed out >&2; exit 1"),
], ids=["named by sbatch", "directive and lost answer", "variable and lost answer"])
def test_a_job_on_another_cluster_is_followed_and_stopped_there(site, directive, variable, answer):
    stand_on_another_cluster(site)
    send_to_testbed(site, answer)
    site.ztune.env["SBATCH_CLUSTERS"] = variable
    site.set_busy(True)
    site.write_spec(site.job(HELD, directive))
    site.start()
    site.until(lambda: sum("-O" in call.words for call in site.commands.calls("squeue")) > 1)
    site.set_busy(False)
    site.until((site.work / "held").exists)
    site.kill()
    del site.ztune.env["SBATCH_CLUSTERS"]
    assert "Removed 1 job" in site.run("stop")
    assert len(site.submitted()) == 1 and site.outcomes() == [["cancelled"]]
    site.assert_clean()


@on("slurm")
def test_stop_on_the_login_host_of_an_unrelated_cluster_fails_and_says_why(site):
    site.set_busy(True)
    site.write_spec(START + VALUE, **grid(7))
    site.start()
    site.until(lambda: site.queue() and any(
        "-O" in call.words for call in site.commands.calls("squeue")[1:]))
    site.kill()
    stand_on_another_cluster(site, joined=False)
    errors = site.run("stop", expect=4)
    assert "sent to the cluster testbed" in errors and "Removed" not in errors
    assert site.queue() == site.names()
    for command in ("scontrol", "squeue", "scancel"):
        site.commands.intercept(command, "")
    site.ztune.env["SLURM_CLUSTERS"] = "elsewhere"
    assert "Removed 1 job" in site.run("stop")
    site.assert_clean(ran=[])
