"""Sets up a back end by name, and tears it down after the test."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import pytest

import fake_pbs_commands
import slurm_cluster
from backends import Backend
from batch_backends import PbsBackend, SlurmBackend, SshBackend
from cloud_backends import CLOUD, open_cloud
from requirements import require
from wrappers import Wrappers
from ztune_cli import Ztune

SLURM = ("slurm", "ssh")
PBS = ("pbs", "pbs-history")
BATCH = SLURM + PBS
# These back ends forget a finished job as soon as they can.
SLURM_NO_HISTORY, SSH_NO_HISTORY = "slurm-forgetful", "ssh-forgetful"
MIN_JOB_AGE = 2


def on(*names: str) -> pytest.MarkDecorator:
    """Runs a test once for each of these back ends, which it gets as the `backend` fixture."""
    return pytest.mark.parametrize("backend", names, indirect=True)


def open_backend(name: str, folder: Path) -> AbstractContextManager[Backend]:
    if name == "local":
        return open_local(folder)
    if name in CLOUD:
        return open_cloud(name, folder)
    if name in PBS:
        return open_pbs(folder, history=name == "pbs-history")
    return open_slurm(folder, ssh=name in ("ssh", SSH_NO_HISTORY),
                      forgetful=name in (SLURM_NO_HISTORY, SSH_NO_HISTORY))


@contextmanager
def open_local(folder: Path) -> Iterator[Backend]:
    backend = Backend(_ztune_in(folder))
    try:
        yield backend
    finally:
        backend.kill()
        backend.ztune.run("stop", expect=None)


@contextmanager
def open_pbs(folder: Path, history: bool = False) -> Iterator[Backend]:
    with fake_pbs_commands.serving() as (pbs, client):
        pbs.history = history
        backend = PbsBackend(_ztune_in(folder), Wrappers(folder / "commands"), pbs, client)
        with _using(backend, backend.commands):
            yield backend


@contextmanager
def open_slurm(folder: Path, ssh: bool = False, forgetful: bool = False) -> Iterator[Backend]:
    require(slurm_cluster.skip_reason())
    ztune, commands = _ztune_in(folder), Wrappers(folder / "commands")
    with ExitStack() as stack:
        slurm = stack.enter_context(slurm_cluster.running(MIN_JOB_AGE if forgetful else 3600))
        if ssh:
            remote = SshBackend(ztune, commands, slurm, folder)
            stack.callback(remote.login.stop)
            remote.login.start()
            yield stack.enter_context(_using(remote, remote.laptop))
        else:
            yield stack.enter_context(_using(SlurmBackend(ztune, commands, slurm), commands))


def _ztune_in(folder: Path) -> Ztune:
    (folder / "study").mkdir()
    return Ztune(folder / "study")


@contextmanager
def _using(backend: Backend, commands: Wrappers) -> Iterator[Backend]:
    """Puts the commands on ztune's PATH, and kills ztune at the end."""
    backend.ztune.env["PATH"] = f"{commands.folder}:{backend.ztune.env['PATH']}"
    try:
        yield backend
    finally:
        backend.kill()
