"""Dummy credentials. Run with a folder and a command line, this acts as gcloud, az or aws."""

import json
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

# Every secret has this in it, so that one search finds any of them.
MARK = "DUMMYSECRET"

COMMANDS = {
    "gcloud": ("auth print-access-token", "ERROR: (gcloud.auth.print-access-token) You do not "
               "currently have an active account selected. Please run: gcloud auth login"),
    "az": ("account get-access-token", "ERROR: Please run 'az login' to setup account."),
    "aws": ("configure export-credentials", "Unable to retrieve credentials: no credentials found"),
}


def secret(prefix: str = "") -> str:
    return prefix + MARK + os.urandom(8).hex().upper()


class Credential(NamedTuple):
    name: str  # a bearer token, or an access key's id
    key: str
    session: str
    expires: float


class Login:
    """A fake login, whose state is in a folder that it shares with the fake commands."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "issued").touch()
        self._known: dict[str, Credential] = {}
        self._revoked: set[str] = set()

    def command(self, name: str) -> list[str]:
        return [sys.executable, "-IS", __file__, str(self.folder), name]

    def set_lifetime(self, real_seconds: float) -> None:
        (self.folder / "lifetime").write_text(str(real_seconds))

    def set_broken(self, broken: bool) -> None:
        if broken:
            (self.folder / "broken").touch()
        else:
            (self.folder / "broken").unlink()

    def issue(self, session: bool = True) -> Credential:
        path = self.folder / "lifetime"
        lifetime = float(path.read_text()) if path.exists() else 3600
        credential = Credential(secret("ASIA" if session else "AKIA"), secret("key/+"),
                                secret("session/+") if session else "", time.time() + lifetime)
        with open(self.folder / "issued", "a") as file:
            file.write(json.dumps(credential) + "\n")
        return credential

    def issued(self) -> dict[str, Credential]:
        lines = (self.folder / "issued").read_text().split("\n")[:-1]
        self._known = {one.name: one for one in (Credential(*json.loads(line)) for line in lines)}
        return self._known

    def find(self, name: str) -> Credential | None:
        return self._known.get(name) or self.issued().get(name)

    def revoke(self) -> None:
        """Makes all the credentials issued so far expire early."""
        self._revoked = set(self.issued())

    def expired(self, credential: Credential) -> bool:
        return credential.name in self._revoked or time.time() > credential.expires


def main(folder: str, command: str, *words: str) -> None:
    usage, failure = COMMANDS[command]
    if usage not in " ".join(words):
        sys.exit(f"{command}: this stand-in knows only `{usage}`")
    login = Login(Path(folder))
    if (login.folder / "broken").exists():
        sys.exit(failure)
    new = login.issue()
    if command == "gcloud":
        print(new.name)
    elif command == "az":
        print(json.dumps({
            "accessToken": new.name, "expires_on": int(new.expires), "tokenType": "Bearer",
            "expiresOn": time.strftime("%Y-%m-%d %H:%M:%S.000000", time.localtime(new.expires))},
            indent=2))
    else:
        print(json.dumps({
            "Version": 1, "AccessKeyId": new.name, "SecretAccessKey": new.key,
            "SessionToken": new.session,
            "Expiration": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(new.expires))},
            indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
