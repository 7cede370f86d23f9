"""The variables that the operator injects into each container."""

import json

from .job import Job, ReplicaSpec


def injected(job: Job, replica: ReplicaSpec, index: int) -> dict[str, str]:
    if job.kind == "MPIJob":
        return {"K_MPI_JOB_ROLE": replica.type.lower()} if job.is_v2 else {}
    if job.kind == "TFJob":
        cluster = {kind.lower(): [f"{job.pod_name(kind, i)}:2222" for i in range(each.count)]
                   for kind, each in job.replicas.items()}
        task = {"type": replica.type.lower(), "index": index}
        return {"TF_CONFIG": json.dumps({"cluster": cluster, "task": task})}
    nodes = sum(each.count for each in job.replicas.values())
    variables = {
        "PYTHONUNBUFFERED": "1",
        "PET_NNODES": str(nodes),
        "PET_NPROC_PER_NODE": job.nproc_per_node,
    }
    if job.has_master:
        variables |= _with_master(job, nodes, rank=0 if replica.type == "Master" else index + 1)
    if job.elastic is not None:
        variables |= _elastic(job)
    return variables


def _with_master(job: Job, nodes: int, rank: int) -> dict[str, str]:
    host, port = job.pod_name("Master", 0), str(job.replicas["Master"].port)
    per_node = int(job.nproc_per_node) if job.nproc_per_node.isdigit() else 1
    return {
        "MASTER_ADDR": host, "PET_MASTER_ADDR": host,
        "MASTER_PORT": port, "PET_MASTER_PORT": port,
        "WORLD_SIZE": str(nodes * per_node),
        "RANK": str(rank), "PET_NODE_RANK": str(rank),
    }


def _elastic(job: Job) -> dict[str, str]:
    policy, workers = job.elastic or {}, job.replicas["Worker"]
    fewest = policy.get("minReplicas", policy.get("maxReplicas", workers.count))
    host = policy.get("rdzvHost", job.pod_name("Worker", 0))
    settings = ",".join(f"{each['key']}={each['value']}" for each in policy.get("rdzvConf", []))
    variables = {
        "PET_NNODES": f"{fewest}:{policy.get('maxReplicas', fewest)}",
        "PET_RDZV_ENDPOINT": f"{host}:{policy.get('rdzvPort', workers.port)}",
        "PET_RDZV_BACKEND": policy.get("rdzvBackend", "c10d"),
        "PET_RDZV_ID": policy.get("rdzvId"),
        "PET_RDZV_CONF": settings or None,
        "PET_MAX_RESTARTS": policy.get("maxRestarts"),
        "PET_STANDALONE": "" if policy.get("standalone") else None,
    }
    return {name: str(value) for name, value in variables.items() if value is not None}
