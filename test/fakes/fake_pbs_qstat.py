"""How the fake PBS's `qstat -f` prints jobs."""

import json
import re
import time

from fake_pbs import SERVER, Job, clock_text

WIDTH = 78


def attributes(job: Job, utc: bool = False) -> dict[str, str]:
    host = job.variables["PBS_O_HOST"]
    used = {"cpupercent": 0, "mem": "4096kb", "ncpus": job.cpus, "walltime": clock_text(job.used)}
    found: dict[str, object] = {
        "Job_Name": job.name, "Job_Owner": job.owner,
        **{f"resources_used.{name}": value for name, value in used.items() if job.node},
        "job_state": job.state, "queue": job.options["q"], "server": SERVER,
        "Error_Path": f"{host}:{job.paths['e']}",
        "exec_host": job.node and f"{job.node}/0" + (f"*{job.cpus}" if job.cpus > 1 else ""),
        "exec_vnode": job.node and job.vnode,
        "Join_Path": job.options.get("j", "n"), "Keep_Files": job.options.get("k", "n"),
        "Output_Path": f"{host}:{job.paths['o']}", "Rerunable": job.options.get("r") != "n",
        **{f"Resource_List.{name}": value
           for name, value in {"ncpus": str(job.cpus), "nodect": "1", **job.resources}.items()},
        "Resource_List.ngpus": job.gpus or job.resources.get("ngpus"),
        # Dates have no time zone. The server's zone is nine hours ahead of UTC.
        **{name: time.asctime(time.gmtime(moment + (0 if utc else 9 * 3600)))
           for name, moment in job.times.items()},
        "substate": job.substate,
        "Variable_List": ",".join(
            name + "=" + re.sub(r"([,'\"\\])", r"\\\1", value)
            for name, value in job.variables.items()),
        "comment": job.comment, "run_count": job.run_count or None, "Exit_status": job.exit_status,
        "Submit_arguments": " ".join(job.arguments)}
    return {name: str(value) for name, value in found.items() if value is not None}


def as_text(job: Job, utc: bool) -> str:
    """Formats jobs as text.

    A long value continues after a newline and a tab, even in the middle of a word. Line breaks
    within a value are printed unchanged.
    """
    lines = [f"Job Id: {job.id}"]
    for name, value in attributes(job, utc).items():
        line = f"    {name} = {value}"
        lines.append(line[:WIDTH + 1])
        lines += ["\t" + line[at:at + WIDTH - 7] for at in range(WIDTH + 1, len(line), WIDTH - 7)]
    return "\n".join(lines) + "\n\n"


def as_json(jobs: list[Job]) -> str:
    """Formats jobs as JSON. Numeric text is unquoted, so `005` or `.5` makes the JSON invalid."""
    document: dict[str, object] = {
        "timestamp": int(time.time()), "pbs_version": "23.06.06", "pbs_server": SERVER}
    if jobs:
        document["Jobs"] = {job.id: _nested(job) for job in jobs}
    return re.sub(r':"(-?(?:\d+\.?\d*|\.\d+))"', r":\1",
                  json.dumps(document, indent=4, separators=(",", ":"))) + "\n"


def _nested(job: Job) -> dict[str, object]:
    plain: dict[str, str] = {}
    groups = {"Variable_List": job.variables}
    for name, value in attributes(job).items():
        group, _, member = name.rpartition(".")
        (groups.setdefault(group, {}) if group else plain)[member] = value
    return {**plain, **groups}
