"""A PyTorchJob with the operator's defaults, which are never written back to the server."""

from dataclasses import dataclass

from .api import Json

CONTAINER = "pytorch"
PORT = 23456
PORT_NAME = "pytorchjob-port"


@dataclass(frozen=True)
class ReplicaSpec:
    type: str
    count: int
    restart_policy: str
    template: Json

    @property
    def port(self) -> int:
        """The main container's port of the well-known name, if it has one."""
        for container in self.template["spec"]["containers"]:
            for port in container.get("ports", []):
                if container["name"] == CONTAINER and port.get("name") == PORT_NAME:
                    return int(port["containerPort"])
        return PORT


class Job:
    def __init__(self, manifest: Json) -> None:
        self.manifest = manifest
        self.name: str = manifest["metadata"]["name"]
        spec = manifest["spec"]
        self.run_policy: Json = spec.get("runPolicy", {})
        self.elastic: Json | None = spec.get("elasticPolicy")
        self.nproc_per_node: str = spec.get("nprocPerNode", "auto")
        self.replicas = {
            kind: ReplicaSpec(kind, replica.get("replicas", 1),
                              replica.get("restartPolicy", "OnFailure"), replica["template"])
            for kind, replica in sorted(spec["pytorchReplicaSpecs"].items())}
        self.has_master = "Master" in self.replicas
        # The replicas whose outcome is the job's.
        self.leader = self.replicas["Master" if self.has_master else "Worker"]

    def pod_name(self, replica_type: str, index: int) -> str:
        return f"{self.name}-{replica_type.lower()}-{index}"
