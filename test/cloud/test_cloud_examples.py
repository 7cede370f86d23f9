"""The examples run unchanged, except for the account that they name."""

import shutil

import pytest
import yaml

from cloud_backends import CLOUD
from ztune_cli import ROOT


@pytest.mark.parametrize("backend", CLOUD, indirect=True)
def test_the_example_runs(backend):
    shutil.copy(ROOT / "examples" / backend.kind / "job.yaml", backend.ztune.folder)
    spec = yaml.safe_load((ROOT / "examples" / backend.kind / "spec.yaml").read_text())
    backend.ztune.write("spec.yaml", {**spec, "job": backend.settings(file="job.yaml")})
    backend.ztune.env["LC_ALL"] = "C"
    backend.run("run", "spec.yaml", "--trials", "4")
    trials = backend.trials()
    assert [trial["state"] for trial in trials] == ["complete"] * 4
    for trial in trials:
        whole, rest = divmod(64 << 20, trial["params"]["block_size"])
        assert f"{whole}+{int(rest > 0)} records in" in backend.log(trial)
    backend.assert_ran_once()
