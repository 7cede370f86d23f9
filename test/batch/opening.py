"""Sets a site up by its name, and takes it down."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import pytest

import fake_pbs_commands
import slurm_cluster
from batch_sites import PbsSite, SlurmSite, SshSite
from cloud_sites import CLOUD, opened_cloud
from requirements import require
from sites import Site
from wrappers import Wrappers
from ztune_cli import Ztune

SLURM = ("slurm", "ssh")
PBS = ("pbs", "pbs-history")
BATCH = SLURM + PBS
# These forget a job as soon as they can.
FORGETFUL, FORGETFUL_SSH = "slurm-forgetful", "ssh-forgetful"
MIN_JOB_AGE = 2


def on(*names: str) -> pytest.MarkDecorator:
    """Runs a test with each of these as its `site`."""
    return pytest.mark.parametrize("site", names, indirect=True)


def opened(name: str, folder: Path) -> AbstractContextManager[Site]:
    if name == "local":
        return opened_local(folder)
    if name in CLOUD:
        return opened_cloud(name, folder)
    if name in PBS:
        return opened_pbs(folder, history=name == "pbs-history")
    return opened_slurm(folder, ssh=name in ("ssh", FORGETFUL_SSH),
                        forgetful=name in (FORGETFUL, FORGETFUL_SSH))


@contextmanager
def opened_local(folder: Path) -> Iterator[Site]:
    site = Site(_ztune_in(folder))
    try:
        yield site
    finally:
        site.kill()
        site.ztune.run("stop", expect=None)


@contextmanager
def opened_pbs(folder: Path, history: bool = False) -> Iterator[Site]:
    with fake_pbs_commands.serving() as (pbs, client):
        pbs.history = history
        site = PbsSite(_ztune_in(folder), Wrappers(folder / "commands"), pbs, client)
        with _using(site, site.commands):
            yield site


@contextmanager
def opened_slurm(folder: Path, ssh: bool = False, forgetful: bool = False) -> Iterator[Site]:
    require(slurm_cluster.obstacle())
    ztune, commands = _ztune_in(folder), Wrappers(folder / "commands")
    with ExitStack() as stack:
        slurm = stack.enter_context(slurm_cluster.running(MIN_JOB_AGE if forgetful else 3600))
        if ssh:
            remote = SshSite(ztune, commands, slurm, folder)
            stack.callback(remote.login.stop)
            remote.login.start()
            yield stack.enter_context(_using(remote, remote.laptop))
        else:
            yield stack.enter_context(_using(SlurmSite(ztune, commands, slurm), commands))


def _ztune_in(folder: Path) -> Ztune:
    (folder / "study").mkdir()
    return Ztune(folder / "study")


@contextmanager
def _using(site: Site, commands: Wrappers) -> Iterator[Site]:
    """Puts the commands on ztune's PATH, and kills ztune at the end."""
    site.ztune.env["PATH"] = f"{commands.folder}:{site.ztune.env['PATH']}"
    try:
        yield site
    finally:
        site.kill()
