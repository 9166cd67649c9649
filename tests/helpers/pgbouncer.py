"""A real PgBouncer in transaction mode, in front of a test's PostgreSQL server."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import free_port, wait_for

PROGRAM = Path("/usr/sbin/pgbouncer")
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port} user=toolrail
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {connections}
server_round_robin = 1
"""


@contextmanager
def pgbouncer(postgres, url, connections):
    """Gives the URL of the same database, through at most so many server connections."""
    if not PROGRAM.exists():
        pytest.skip("PgBouncer is not installed")
    port = free_port()
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        file.write(_SETTINGS.format(server_port=postgres.port, port=port, connections=connections))
        file.flush()
        Path(file.name).chmod(0o644)
        with subprocess.Popen([PROGRAM, "-q", file.name], user=postgres.user) as process:
            try:
                wait_for(lambda: process.poll() is not None or _is_listening(port))
                assert process.poll() is None, "PgBouncer did not start"
                yield url.replace(f":{postgres.port}/", f":{port}/")
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
