"""Each back end's adapter, which sets up a `Backend` in an empty folder and tears it down."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from backend_setup import open_local, open_pbs, open_slurm
from backends import Backend
from cloud_backends import open_cloud
from kubernetes_backend import open_kubernetes

Adapter = Callable[[Path], AbstractContextManager[Backend]]

# The keys are the back ends' keys in a spec.
ADAPTERS: dict[str, Adapter] = {
    "local": open_local,
    "kubernetes": open_kubernetes,
    "slurm": open_slurm,
    "pbs": open_pbs,
    "vertex": partial(open_cloud, "vertex"),
    "azureml": partial(open_cloud, "azureml"),
    "sagemaker": partial(open_cloud, "sagemaker"),
}

# Other setups of those back ends, in which ztune takes a different path.
VARIANTS: dict[str, Adapter] = {
    "ssh": partial(open_slurm, ssh=True),
    "pbs-history": partial(open_pbs, history=True),
}
