"""Usage: fake_pbs_client.py SOCKET qsub|qstat|qselect|qdel [WORD...]

Hands a command to the fake PBS server. It imports little, so that it starts quickly.
"""

import _socket
import marshal
import os
import sys

address, command, *words = sys.argv[1:]
# qsub reads its input only if no file is named.
named = bool(words) and os.path.isfile(words[-1])
given = sys.stdin.buffer.read() if command == "qsub" and not named else b""
server = _socket.socket(_socket.AF_UNIX)
server.connect(address)
server.sendall(marshal.dumps((command, words, os.getcwd(), dict(os.environ), given)))
server.shutdown(_socket.SHUT_WR)
code, out, errors = marshal.loads(b"".join(iter(lambda: server.recv(65536), b"")))
sys.stdout.write(out)
sys.stderr.write(errors)
sys.exit(code)
