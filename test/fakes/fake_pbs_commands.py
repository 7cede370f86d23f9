"""Serves qsub, qstat, qselect and qdel from a fake PBS."""

import getopt
import marshal
import socketserver
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

from fake_pbs import SERVER, FakePbs, Job
from fake_pbs_qstat import as_json, as_text
from fake_pbs_qsub import Call, Refusal, qsub

COMMANDS = ("qsub", "qstat", "qselect", "qdel")
NO_HISTORY = "PBS is not configured to maintain job history"
UNKNOWN, HISTORIC = 15001 % 256, 15139 % 256

# The exit code, stdout and stderr.
Answer = tuple[int, str, str]


def _known(pbs: FakePbs, word: str) -> Job | None:
    job = pbs.jobs.get(word if "." in word else f"{word}.{SERVER}")
    return job if job and not job.purged and (pbs.history or job.state != "F") else None


def qstat(pbs: FakePbs, call: Call) -> Answer:
    pairs, ids = getopt.getopt(call.words, "fxF:")
    options = dict(pairs)
    if "-f" not in options:
        raise Refusal(2, "qstat: this fake has only the full format")
    code, errors, jobs = 0, "", []
    if "-x" in options and not pbs.history:
        errors = "".join(f"qstat: {NO_HISTORY} {word}\n" for word in ids or [""])
    elif not ids:
        jobs = list(pbs.jobs.values()) if "-x" in options else pbs.live()
    else:
        for word in ids:
            if not (job := _known(pbs, word)):
                code, errors = UNKNOWN, f"{errors}qstat: Unknown Job Id {word}\n"
            elif job.state == "F" and "-x" not in options:
                code, errors = HISTORIC, (f"{errors}qstat: {word} Job has finished, use -x or -H to"
                                          " obtain historical job information\n")
            else:
                jobs.append(job)
    if options.get("-F") == "json":
        return code, as_json(jobs), errors
    utc = call.env.get("TZ", "").startswith("UTC")
    return code, "".join(as_text(job, utc) for job in jobs), errors


def qselect(pbs: FakePbs, call: Call) -> Answer:
    options = dict(getopt.getopt(call.words, "N:q:u:x")[0])
    if "-x" in options and not pbs.history:
        return 0, "", f"qselect: {NO_HISTORY}\n"
    return 0, "".join(
        f"{job.id}\n" for job in (pbs.jobs.values() if "-x" in options else pbs.live())
        if options.get("-N") in (None, job.name)
        and options.get("-q", "").partition("@")[0] in ("", job.options["q"])
        and options.get("-u") in (None, job.variables["PBS_O_LOGNAME"])), ""


def qdel(pbs: FakePbs, call: Call) -> Answer:
    ids = getopt.getopt(call.words, "W:")[1]
    if not ids:
        raise Refusal(2, "usage:\n\tqdel [-W force|suppress_email=X] [-x] job_identifier...")
    code, errors = 0, ""
    for word in ids:
        if not (job := _known(pbs, word)):
            code, errors = UNKNOWN, f"{errors}qdel: Unknown Job Id {word}\n"
        elif job.state == "F":
            code, errors = HISTORIC, f"{errors}qdel: Job has finished {word}\n"
        else:
            pbs.delete(job)
    return code, "", errors


def answer(pbs: FakePbs, command: str, call: Call) -> Answer:
    if pbs.down:
        words = (f"Couldn't connect to cluster: {SERVER}" if command == "qdel" else
                 f"{command}: cannot connect to server {SERVER} (errno=15010)")
        return 255 if command == "qstat" else 15010 % 256, "", f"Connection refused\n{words}\n"
    try:
        with pbs.lock:
            if command == "qsub":
                return 0, qsub(pbs, call), ""
            return {"qstat": qstat, "qselect": qselect, "qdel": qdel}[command](pbs, call)
    except getopt.GetoptError as error:
        return 2, "", f"{command}: invalid option -- '{error.opt}'\nusage: {command} ...\n"
    except Refusal as refusal:
        return refusal.code, "", f"{refusal.message}\n"


@contextmanager
def serving() -> Iterator[tuple[FakePbs, list[str]]]:
    """Yields the server, and the command prefix that runs one of its commands."""
    # The path must be short, since it holds a Unix socket.
    with tempfile.TemporaryDirectory(prefix="ztune-pbs-", dir="/tmp") as folder:
        pbs = FakePbs(Path(folder))

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                # A client that is killed says nothing, or does not wait for its answer.
                try:
                    command, words, cwd, env, given = marshal.loads(self.rfile.read())
                    call = Call(words, Path(cwd), env, given)
                    self.wfile.write(marshal.dumps(answer(pbs, command, call)))
                except (EOFError, ConnectionError):
                    pass

        class Server(socketserver.UnixStreamServer):
            request_queue_size = 100

            def service_actions(self) -> None:
                pbs.tick()

        client = Path(__file__).with_name("fake_pbs_client.py")
        with Server(f"{folder}/socket", Handler) as server:
            Thread(target=server.serve_forever, args=(0.05,)).start()
            try:
                yield pbs, [sys.executable, "-IS", str(client), f"{folder}/socket"]
            finally:
                server.shutdown()
                pbs.close()
