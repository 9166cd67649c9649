"""A real PostgreSQL server that a test can start, crash and restart."""

import os
import shutil
import subprocess

from processes import free_port


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.run(
            "initdb", "-U", "toolrail", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )

    def run(self, program, *args):
        command = [self.programs / program, "-D", f"{self.folder}/data", *args]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        # Only the server crashes, not the machine, and recovery would sync every file.
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "start", "-w", "-l", f"{self.folder}/log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database):
        return f"postgresql://toolrail:hunter2@127.0.0.1:{self.port}/{database}"
