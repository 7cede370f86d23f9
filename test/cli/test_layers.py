"""Tests the check that fails the build when an include crosses the layers of src/."""

import subprocess

import pytest

from ztune_cli import ROOT

LAYERS = "util=;platform=util;cli=platform"
VALID = {
    "util/text.hpp": "",
    "platform/platform.hpp": '#include "util/text.hpp"\n',
    "platform/local/backend.hpp": '#include "platform/platform.hpp"\n',
    "platform/registry.cpp": '#include "platform/local/backend.hpp"\n',
    "cli/main.cpp": '#include "platform/platform.hpp"\n',
}


def check_layers(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return subprocess.run(
        ["cmake", f"-DSOURCE_DIR={folder}", f"-DLAYERS={LAYERS}", "-P",
         ROOT / "cmake/check_layers.cmake"], text=True, capture_output=True)


def test_includes_that_follow_the_layers_pass(tmp_path):
    done = check_layers(tmp_path, VALID)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name, include, message", [
    ("util/text.hpp", "platform/platform.hpp", "util/ does not depend on it"),
    ("util/text.hpp", "util/../cli/options.hpp", "util/ does not depend on it"),
    ("cli/main.cpp", "platform/local/backend.hpp", "Use platform/platform.hpp instead"),
    ("cli/main.cpp", "cli/options.hpp", "cli/ includes nothing from platform"),
])
def test_a_wrong_include_or_dependency_fails(tmp_path, name, include, message):
    done = check_layers(tmp_path, {**VALID, name: f'#include "{include}"\n'})
    assert done.returncode != 0
    assert message in " ".join(done.stderr.split())
