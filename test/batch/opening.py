"""Sets a site up by its name, and takes it down."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import fake_pbs_commands
import slurm_cluster
from batch_sites import PbsSite, SlurmSite, SshSite
from cloud_sites import CLOUD, opened_cloud
from sites import Site
from wrappers import Wrappers
from ztune_cli import Ztune

SLURM = ("slurm", "ssh")
PBS = ("pbs", "pbs-history")
BATCH = SLURM + PBS
ALL = ("local", *BATCH, *CLOUD)
# These forget a job as soon as they can.
FORGETFUL, FORGETFUL_SSH = "slurm-forgetful", "ssh-forgetful"
MIN_JOB_AGE = 2


def on(*names: str) -> pytest.MarkDecorator:
    """Runs a test with each of these as its `site`."""
    return pytest.mark.parametrize("site", names, indirect=True)


@contextmanager
def opened(name: str, folder: Path) -> Iterator[Site]:
    if name in CLOUD:
        with opened_cloud(name, folder) as cloud:
            yield cloud
        return
    ztune, commands = Ztune(folder / "study"), Wrappers(folder / "commands")
    ztune.folder.mkdir()
    path = commands.folder
    with ExitStack() as stack:
        if name == "local":
            site = Site(ztune)
            stack.callback(ztune.run, "stop", expect=None)
        elif name in PBS:
            pbs, client = stack.enter_context(fake_pbs_commands.serving())
            pbs.history = name == "pbs-history"
            site = PbsSite(ztune, commands, pbs, client)
        else:
            _require_slurm()
            slurm = stack.enter_context(
                slurm_cluster.running(MIN_JOB_AGE if name in (FORGETFUL, FORGETFUL_SSH) else 3600))
            if name in ("ssh", FORGETFUL_SSH):
                site = remote = SshSite(ztune, commands, slurm, folder)
                stack.callback(remote.login.stop)
                remote.login.start()
                path = remote.laptop.folder
            else:
                site = SlurmSite(ztune, commands, slurm)
        ztune.env["PATH"] = f"{path}:{ztune.env['PATH']}"
        stack.callback(site.kill)
        yield site


def _require_slurm() -> None:
    if obstacle := slurm_cluster.obstacle():
        if os.environ.get("CI"):
            pytest.fail(f"{obstacle}, and CI may not skip its tests", pytrace=False)
        pytest.skip(obstacle)
