"""Each back end's adapter, which sets a `Site` up in an empty folder and takes it down."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from cloud_sites import opened_cloud
from kubernetes_site import opened_kubernetes
from opening import opened_local, opened_pbs, opened_slurm
from sites import Site

Adapter = Callable[[Path], AbstractContextManager[Site]]

# By the back end's key in a spec.
ADAPTERS: dict[str, Adapter] = {
    "local": opened_local,
    "kubernetes": opened_kubernetes,
    "slurm": opened_slurm,
    "pbs": opened_pbs,
    "vertex": partial(opened_cloud, "vertex"),
    "azureml": partial(opened_cloud, "azureml"),
    "sagemaker": partial(opened_cloud, "sagemaker"),
}

# Other setups of those back ends, in which ztune takes a different path.
VARIANTS: dict[str, Adapter] = {
    "ssh": partial(opened_slurm, ssh=True),
    "pbs-history": partial(opened_pbs, history=True),
}
