"""A real sshd on loopback, with a private set of keys, config and home folder."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from ztune_cli import wait_for

HOST = "login"

SERVER = """ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
PidFile none
StrictModes no
UsePAM no
PermitRootLogin prohibit-password
AuthenticationMethods publickey
PermitUserRC no
DisableForwarding yes
SetEnv HOME={home}
ForceCommand cd && exec sh -c "$SSH_ORIGINAL_COMMAND"
"""

# Every host name resolves to this sshd.
CLIENT = """HostName 127.0.0.1
Port {port}
HostKeyAlias {host}
IdentityFile {folder}/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
KexAlgorithms curve25519-sha256
"""

# As on a real login node, the profile prints text and puts the scheduler's commands on PATH.
PROFILE = """echo 'Welcome to the cluster'
echo 'Your quota is nearly used up' >&2
printf 'Loading modules...'
export PATH={commands}:$PATH
"""


class LoginNode:
    def __init__(self, folder: Path, commands: Path) -> None:
        self.folder, self.home, self.config = folder, folder / "home", folder / "ssh_config"
        self.home.mkdir(parents=True)
        (self.home / ".bash_profile").write_text(PROFILE.format(commands=commands))
        for key in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key],
                           check=True)
        (folder / "known_hosts").write_text(f"{HOST} {(folder / 'host_key.pub').read_text()}")
        self.accept_key(True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            facts = {"port": probe.getsockname()[1], "folder": folder, "home": self.home}
        (folder / "sshd_config").write_text(SERVER.format(**facts))
        self.config.write_text(CLIENT.format(host=HOST, **facts))
        (folder / "log").touch()
        self._daemon: "subprocess.Popen[bytes] | None" = None

    def accept_key(self, accepted: bool) -> None:
        (self.folder / "authorized_keys").write_text(
            (self.folder / "key.pub").read_text() if accepted else "")

    def start(self) -> None:
        # sshd needs this empty chroot, which the system's service would normally create.
        Path("/run/sshd").mkdir(exist_ok=True)
        before = self._logged("Server listening")
        self._daemon = subprocess.Popen(
            ["/usr/sbin/sshd", "-D", "-f", self.folder / "sshd_config", "-E", self.folder / "log"])
        wait_for(lambda: self._logged("Server listening") > before)

    def stop(self) -> None:
        if self._daemon:
            self._daemon.send_signal(signal.SIGSTOP)
            self.drop_connections()
            self._daemon.kill()
            self._daemon.wait()
            self._daemon = None

    def drop_connections(self) -> None:
        assert self._daemon
        children = subprocess.run(["pgrep", "-P", str(self._daemon.pid)], stdout=subprocess.PIPE)
        for pid in children.stdout.split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)

    def logins(self) -> int:
        return self._logged("Accepted publickey")

    def _logged(self, words: str) -> int:
        return (self.folder / "log").read_text().count(words)
