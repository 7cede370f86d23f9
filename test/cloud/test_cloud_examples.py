"""The examples run as they stand, but for the account that they name."""

import shutil

import pytest
import yaml

from cloud_sites import CLOUD
from ztune_cli import ROOT


@pytest.mark.parametrize("site", CLOUD, indirect=True)
def test_the_example_runs(site):
    shutil.copy(ROOT / "examples" / site.kind / "job.yaml", site.ztune.folder)
    spec = yaml.safe_load((ROOT / "examples" / site.kind / "spec.yaml").read_text())
    site.ztune.write("spec.yaml", {**spec, "job": site.settings(file="job.yaml")})
    site.ztune.env["LC_ALL"] = "C"
    site.run("run", "spec.yaml", "--trials", "4")
    trials = site.trials()
    assert [trial["state"] for trial in trials] == ["complete"] * 4
    for trial in trials:
        whole, rest = divmod(64 << 20, trial["params"]["block_size"])
        assert f"{whole}+{int(rest > 0)} records in" in site.log(trial)
    site.assert_ran_once()
