"""A Kubeflow job with its operator's defaults, which are never written back to the server."""

from dataclasses import dataclass

from .api import Json

CONTAINERS = {"PyTorchJob": "pytorch", "TFJob": "tensorflow"}
SPECS = {"PyTorchJob": "pytorchReplicaSpecs", "TFJob": "tfReplicaSpecs",
         "MPIJob": "mpiReplicaSpecs"}
LEADERS = ("Chief", "Master", "Launcher", "Worker")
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
        """Returns the main container's port with the well-known name, if there is one."""
        for container in self.template["spec"]["containers"]:
            for port in container.get("ports", []):
                if container["name"] == CONTAINERS["PyTorchJob"] \
                        and port.get("name") == PORT_NAME:
                    return int(port["containerPort"])
        return PORT


class Job:
    def __init__(self, manifest: Json) -> None:
        self.manifest = manifest
        self.name: str = manifest["metadata"]["name"]
        self.kind: str = manifest["kind"]
        self.title = f"{self.kind} {self.name}"
        # Whether the MPI operator, and not the training operator, manages the job.
        self.is_v2: bool = manifest["apiVersion"].endswith("v2beta1")
        spec = manifest["spec"]
        self.run_policy: Json = spec.get("runPolicy", {})
        self.elastic: Json | None = spec.get("elasticPolicy")
        self.nproc_per_node: str = spec.get("nprocPerNode", "auto")
        self.replicas = {kind: self._with_defaults(kind, replica)
                         for kind, replica in sorted(spec[SPECS[self.kind]].items())}
        self.has_master = "Master" in self.replicas
        # The replicas whose outcome is the job's.
        self.leader = next(self.replicas[kind] for kind in LEADERS if kind in self.replicas)

    def pod_name(self, replica_type: str, index: int) -> str:
        if replica_type == "Launcher":
            return f"{self.name}-launcher"
        return f"{self.name}-{replica_type.lower()}-{index}"

    def _with_defaults(self, kind: str, replica: Json) -> ReplicaSpec:
        restarts = self.kind == "PyTorchJob" or self.is_v2 and kind == "Launcher"
        count = 0 if (self.kind, kind) == ("MPIJob", "Worker") else 1
        return ReplicaSpec(kind, replica.get("replicas", count),
                           replica.get("restartPolicy", "OnFailure" if restarts else "Never"),
                           replica["template"])
