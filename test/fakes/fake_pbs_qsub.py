"""The fake PBS's qsub. It takes the options for arrays and for waiting, but ignores them."""

import getopt
import getpass
import re
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from fake_pbs import SERVER, FakePbs, Job, clock_text, seconds_of

OPTIONS = "a:A:c:C:e:fhIj:J:k:l:m:M:N:o:p:q:r:R:S:u:v:VW:XzP:"
VALUES = {"N": r"[-\w+.]{1,230}", "j": "oe|eo|n", "k": "n|[oed]+", "r": "y|n"}
RESOURCES = {"walltime": r"\d+(:\d+){0,2}", "select": r"(\d+|\w+=[\w.]+)([:+](\d+|\w+=[\w.]+))*",
             **dict.fromkeys(("place", "cput", "mem", "ncpus", "ngpus", "nodes"), ".+")}
USAGE = "usage: qsub [-a date_time] [-A account_string] ... [script | -- command [args...]]"


@dataclass
class Call:
    words: list[str]
    folder: Path
    env: dict[str, str]
    given: bytes


class Refusal(Exception):
    """A command's exit code, which is PBS's error number modulo 256, and its message."""

    def __init__(self, number: int, message: str) -> None:
        self.code, self.message = number % 256, message


def qsub(pbs: FakePbs, call: Call) -> str:
    pairs, operands = getopt.getopt(call.words, OPTIONS)
    if len(operands) > 1:
        raise Refusal(2, USAGE)
    try:
        script = (call.folder / operands[0]).read_bytes() if operands else call.given
    except OSError as error:
        raise Refusal(1, f"qsub: script file:: {error.strerror}") from error
    if b"\r\n" in script:
        raise Refusal(1, "qsub: script contains cr, lf")
    pairs = _directives(script) + pairs
    options = {"q": "workq", **{option[1]: value for option, value in pairs}}
    for letter, pattern in VALUES.items():
        if letter in options and not re.fullmatch(pattern, options[letter], re.ASCII):
            raise Refusal(2, f"qsub: illegal -{letter} value\n{USAGE}")
    resources = _resources([value for option, value in pairs if option == "-l"])
    variables = _variables(options, call)
    options["q"] = options["q"].removesuffix(f"@{SERVER}")

    number = 700 + len(pbs.jobs)
    name = options.get("N", Path(operands[0]).name if operands else "STDIN")
    paths = {stream: call.folder / options.get(stream, f"{name}.{stream}{number}").split(":", 1)[-1]
             for stream in "oe"}
    job = Job(f"{number}.{SERVER}", name, script, call.words, options, resources, variables, paths)
    _admit(pbs, job)
    job.times = dict.fromkeys(("ctime", "qtime"), time.time())
    if "h" in options:
        job.state, job.substate = "H", 20
    pbs.jobs[job.id] = job
    if pbs.lost_answers:
        pbs.lost_answers -= 1
        raise Refusal(15031, "qsub: End of File" if "f" in options else
                      "Failed to recv data from background qsub")
    return "" if "z" in options else f"{job.id}\n"


def _directives(script: bytes) -> list[tuple[str, str]]:
    pairs = []
    for line in script.decode(errors="replace").replace("\\\n", "").splitlines():
        line = line.strip()
        if line.startswith("#PBS"):
            try:
                found, rest = getopt.getopt(shlex.split(line[4:]), OPTIONS)
            except (ValueError, getopt.GetoptError):
                found, rest = [], [line]
            if rest:
                raise Refusal(1, f"qsub: directive error: {line[4:].strip()}")
            pairs += found
        elif line and line[0] not in "#:":
            break
    return pairs


def _resources(lists: list[str]) -> dict[str, str]:
    resources = {}
    for item in [item for one in lists for item in one.split(",")]:
        name, _, value = item.partition("=")
        if name not in RESOURCES:
            raise Refusal(15035, f"qsub: Unknown resource Resource_List.{name}")
        if not re.fullmatch(RESOURCES[name], value):
            raise Refusal(15014, f"qsub: Illegal attribute or resource value Resource_List.{name}")
        resources[name] = clock_text(seconds_of(value)) if name == "walltime" else value
    return resources


def _variables(options: dict[str, str], call: Call) -> dict[str, str]:
    variables = {f"PBS_O_{name}": call.env.get(name, "") for name in ("HOME", "PATH", "SHELL")}
    variables.update(PBS_O_LOGNAME=getpass.getuser(), PBS_O_WORKDIR=str(call.folder))
    asked = {}
    for item in re.findall(r"""(?:[^,'"]|'[^']*'|"[^"]*")+""", options.get("v", "")):
        name, equals, value = item.strip().partition("=")
        if not equals and name not in call.env:
            raise Refusal(1, "qsub: cannot send environment with the job")
        asked[name] = re.sub("['\"]", "", value) if equals else call.env[name]
    return {**variables, **(call.env if "V" in options else {}), **variables, **asked,
            "PBS_O_QUEUE": options["q"], "PBS_O_HOST": "login.cluster.test"}


def _admit(pbs: FakePbs, job: Job) -> None:
    name = job.options["q"]
    if not (queue := pbs.queues.get(name)):
        raise Refusal(15018, "qsub: Unknown queue")
    if not queue.fits(job.walltime):
        raise Refusal(15036, "qsub: Job violates queue and/or server resource limits")
    there = [other for other in pbs.live() if other.options["q"] == name] + [job]
    refusal = None
    if not queue.enabled:
        refusal = Refusal(15021, "qsub: Queue is not enabled")
    elif queue.max_queued is not None and len(there) > queue.max_queued:
        refusal = Refusal(15142, "qsub: would exceed queue generic's per-user limit")
    elif queue.max_queued_cpus and sum(one.cpus for one in there) > queue.max_queued_cpus:
        refusal = Refusal(
            15143, f"qsub: would exceed per-user limit on resource ncpus in queue {name}")
    elif pbs.max_jobs is not None and len(pbs.live()) >= pbs.max_jobs:
        refusal = Refusal(15142, "qsub: would exceed complex's per-user limit")
    if refusal:
        pbs.refusals += 1
        raise refusal
