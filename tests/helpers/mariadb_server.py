"""A real MariaDB server that a test can start, crash and restart."""

import getpass
import socket
import subprocess
import time

from processes import free_port


class MariaDB:
    def __init__(self, program, folder):
        self.program, self.folder, self.port = program, folder, free_port()
        self.options = [
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--tmpdir={folder}",  # a server that starts deletes all temporary tables there
            f"--user={getpass.getuser()}",
            "--innodb-log-file-size=8M",
        ]
        subprocess.run(
            ["mariadb-install-db", *self.options, "--auth-root-authentication-method=normal",
             "--skip-test-db"],
            check=True,
            stdout=subprocess.DEVNULL,
        )  # fmt: skip

    def start(self):
        self.process = subprocess.Popen(
            [self.program, *self.options, f"--port={self.port}", "--bind-address=127.0.0.1",
             f"--socket={self.folder}/socket", f"--log-error={self.folder}/log",
             "--character-set-server=utf8mb4"],
            stderr=subprocess.DEVNULL,
        )  # fmt: skip
        while self.process.poll() is None:
            try:
                with socket.create_connection(("127.0.0.1", self.port)) as greeting:
                    greeting.recv(1)
                    return
            except OSError:
                time.sleep(0.05)
        raise RuntimeError(f"MariaDB did not start: see {self.folder}/log")

    def crash(self):
        self.process.kill()
        self.process.wait()

    def url(self, database):
        return f"mysql://root@127.0.0.1:{self.port}/{database}"
