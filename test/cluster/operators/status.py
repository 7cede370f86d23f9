"""A job's status: its conditions, their order, and its times."""

import copy
from datetime import datetime, timezone

from .api import Api, Json, address

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%z"
EXCLUDES = {"Running": "Restarting", "Restarting": "Running"}


def now() -> str:
    return datetime.now(timezone.utc).strftime(TIME_FORMAT).replace("+0000", "Z")


class Status:
    def __init__(self, manifest: Json) -> None:
        self.fields: Json = copy.deepcopy(manifest.get("status", {}))
        self.fields.setdefault("conditions", [])
        self._manifest = manifest

    def save(self, api: Api) -> None:
        if self.fields != {"conditions": []} | self._manifest.get("status", {}):
            api.call("PUT", f"{address(self._manifest)}/status",
                     {**self._manifest, "status": self.fields})

    def follow_suspension(self, suspended: bool) -> None:
        if suspended:
            self.set("Suspended", "It is suspended.")
        elif self.holds("Suspended"):
            self.set("Suspended", "It is resumed.", value=False, reason="Resumed")

    def holds(self, kind: str) -> bool:
        return self._find(kind).get("status") == "True"

    @property
    def finished(self) -> bool:
        return any(map(self.holds, ("Succeeded", "Complete", "Completed", "Failed")))

    def seconds_since(self, field: str) -> float:
        then = datetime.strptime(self.fields[field], TIME_FORMAT)
        return (datetime.now(timezone.utc) - then).total_seconds()

    def set(self, kind: str, message: str, value: bool = True, reason: str = "") -> None:
        """Sets a condition, and moves it to the end if it changed. Nothing changes after Failed."""
        condition = {"type": kind, "status": str(value),
                     "reason": self._manifest["kind"] + (reason or kind)}
        if self.holds("Failed") or condition.items() <= self._find(kind).items():
            return
        if kind in ("Succeeded", "Failed"):
            self._find("Running")["status"] = "False"
            self.fields.setdefault("completionTime", now())
        condition |= {"message": message, "lastUpdateTime": now(), "lastTransitionTime": now()}
        kept = [each for each in self.fields["conditions"]
                if each["type"] not in (kind, EXCLUDES.get(kind))]
        self.fields["conditions"] = [*kept, condition]

    def _find(self, kind: str) -> Json:
        return next((each for each in self.fields["conditions"] if each["type"] == kind), {})
