"""Tests what `cmake --install` and the .deb contain, using the binary's own build folder."""

import gzip
import os
import pty
import re
import shutil
import subprocess

import pytest

from ztune_cli import BINARY, ROOT, Ztune, wait_for

BUILD = BINARY.parent
PAGES = ["ztune", "ztune-spec", "ztune-backends"]

pytestmark = pytest.mark.skipif(
    not (BUILD / "CPackConfig.cmake").exists(), reason="the binary is not in its build folder")


def output(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(prefix, **env):
    # Naming the component keeps cmake from overwriting the install_manifest.txt of a real install.
    output("cmake", "--install", BUILD, "--component", "Unspecified", "--prefix", prefix,
           env={**os.environ, **env})


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix") / "my tools"
    install(folder)
    return folder


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("a .deb needs dpkg-dev")
    folder = tmp_path_factory.mktemp("deb")
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder,
           "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip", umask=0o077)
    [package] = folder.glob("ztune_*.deb")
    return package


@pytest.fixture(scope="module")
def unpacked(deb):
    output("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root" / "usr"


def test_the_deb_has_the_same_files_as_an_install(unpacked, prefix, tmp_path):
    install("/usr", DESTDIR=str(tmp_path))
    assert files_in(unpacked) == files_in(tmp_path / "usr")
    assert files_in(unpacked) ^ files_in(prefix) == {
        "share/zsh/vendor-completions/_ztune", "share/zsh/site-functions/_ztune"}
    assert (unpacked / "share/doc/ztune/copyright").read_text() == (ROOT / "LICENSE").read_text()


def test_the_specs_and_examples_are_installed(prefix):
    sources = {str(path.relative_to(ROOT)) for folder in ("specs", "examples")
               for pattern in ("*", "*/*") for path in (ROOT / folder).glob(pattern)
               if path.is_file() and "study.db" not in path.name and path.suffix != ".deb"
               and not path.name.startswith(".")}
    assert sources <= files_in(prefix / "share/ztune")


def test_the_deb_depends_on_every_library_and_is_world_readable(deb):
    depends = output("dpkg-deb", "--field", deb, "Depends")
    for library in ("libcurl4", "libsqlite3", "libpcre2", "libyaml-cpp", "libstdc++6"):
        assert library in depends
    version = output("dpkg-deb", "--field", deb, "Version")
    assert output(BINARY, "--version") == f"ztune {version}"
    listed = {tuple(line.split()[:2])
              for line in output("dpkg-deb", "--contents", deb).splitlines()}
    assert listed == {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")}


def test_nothing_installed_refers_to_the_checkout_or_the_build(unpacked):
    for name in files_in(unpacked):
        content = (unpacked / name).read_bytes()
        content = gzip.decompress(content) if name.endswith(".gz") else content
        for place in (f"{ROOT}/", f"{BUILD}/", "../build/", "build/ztune"):
            assert place.encode() not in content, f"{name} has {place}"


@pytest.mark.parametrize("installed", ["prefix", "unpacked"])
def test_the_quick_start_runs_with_no_other_program(installed, request, tmp_path):
    folder = request.getfixturevalue(installed)
    before = files_in(folder)
    output("ztune", "run", folder / "share/ztune/examples/quickstart/spec.yaml", "--trials", "1",
           cwd=tmp_path, env={"PATH": str(folder / "bin")})
    assert Ztune(tmp_path).report()["baseline"]["value"] > 0
    assert files_in(folder) == before


@pytest.mark.parametrize("page", PAGES)
def test_man_finds_the_page_and_draws_its_tables(prefix, page):
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    path = output("man", "--where", page, env=env).strip()
    assert path.startswith(str(prefix))
    assert re.search(f': "{page} - \\w', output("lexgrog", path))
    shown = subprocess.run(["man", "--warnings", page], env=env, text=True, capture_output=True)
    assert shown.stderr == ""
    rows = [line for line in shown.stdout.splitlines() if "│" in line]
    assert rows and max(map(len, rows)) <= 80
    assert not re.search("[‐−’]", shown.stdout), "an option could not be copied from the page"


# In both shells, Tab inserts every match, and `ztune` is a function that records its arguments.
STARTUP = {
    "bash": """
        source /usr/share/bash-completion/bash_completion
        _completion_loader ztune
        bind 'TAB: insert-completions'
        bind 'set keyseq-timeout 0'""",
    "zsh": """
        fpath=("$PREFIX/share/zsh/site-functions" $fpath)
        autoload compinit && compinit -u -D
        everything() { _main_complete; compstate[insert]=all; compstate[list]= }
        zle -C everything complete-word everything
        bindkey -e '^I' everything""",
}
RECORDER = """
    ztune() { printf '%s\\n' "$@" > ~/partial; mv ~/partial ~/words; }
    PS1='ready> '
"""


@pytest.fixture(scope="module", params=STARTUP)
def complete(request, prefix, tmp_path_factory):
    """Yields a function that returns an interactive shell's completions for a command line."""
    shell = request.param
    home = tmp_path_factory.mktemp(shell)
    (home / f".{shell}rc").write_text(STARTUP[shell] + RECORDER)
    (home / "work" / "my logs").mkdir(parents=True)
    (home / "work" / "my spec.yaml").touch()
    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(
        [shell, "-i"], stdin=terminal, stdout=terminal, stderr=terminal, cwd=home / "work",
        start_new_session=True,
        env={"HOME": str(home), "PATH": "/usr/bin:/bin", "TERM": "xterm", "PREFIX": str(prefix),
             "XDG_DATA_DIRS": f"{prefix}/share"})
    os.close(terminal)

    def offered(line):
        screen = b""
        while b"ready> " not in screen:
            screen += os.read(keyboard, 65536)
        os.write(keyboard, f"ztune {line}\t\n".encode())
        wait_for((home / "words").exists)
        words = (home / "words").read_text().splitlines()
        (home / "words").unlink()
        return {word.rstrip("=/") for word in words[line.count(" "):] if word}

    yield offered
    process.kill()
    process.wait()
    os.close(keyboard)


def help_section(title, *command):
    """Returns the first word of each entry under a heading of --help."""
    text = output(BINARY, *command, "--help").split(f"{title}:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\S+)", text, re.MULTILINE)


def test_the_commands_and_their_options_are_completed_as_help_lists_them(complete):
    commands = help_section("Subcommands")
    assert complete("") == set(commands) and complete("-q rep") == {"report"}
    for command in [[], *([name] for name in commands)]:
        flags = set(",".join(help_section("Options", *command)).split(","))
        assert complete(" ".join([*command, "-"])) == flags


@pytest.mark.parametrize("command", ["report", "best"])
def test_the_formats_are_completed_as_help_lists_them(complete, command):
    formats = re.search(r"--format \S*\{(.*?)\}", output(BINARY, command, "--help"))[1].split(",")
    assert complete(f"{command} --db x --format ") == set(formats)
    assert complete(f"{command} --format={formats[1][:3]}") == {f"--format={formats[1]}"}


def test_files_are_completed_only_where_one_belongs(complete):
    for line in ("run ", "-v check ", "init ", "stop --db ", "report -o ", "init -- cat "):
        assert complete(line) == {"my logs", "my spec.yaml"}, line
    assert complete("run --output ") == {"my logs"}
    assert complete("run --trials ") == set()
    assert "printenv" in complete("init --log x -- printe")
