"""Threads on a real PostgreSQL server, which these tests start, restart and stop."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agents import play
from processes import PATIENCE, free_port

from toolrail.cli.main import main
from toolrail.graphs import open_threads, prebuilt_agent
from toolrail.models import ScriptedModel

psycopg = pytest.importorskip("psycopg", reason="the postgres extra is not installed")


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
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.run("pg_ctl", "start", "-w", "-l", f"{self.folder}/log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database):
        return f"postgresql://toolrail:hunter2@127.0.0.1:{self.port}/{database}"


@pytest.fixture(scope="module")
def postgres():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL's server is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found[0]).resolve().parent, folder)
        server.start()
        yield server
        server.crash()


@pytest.fixture
def url(postgres):
    name = f"test_{os.urandom(4).hex()}"
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return postgres.url(name)


def test_a_thread_killed_in_one_process_goes_on_in_another(url, workshop, monkeypatch, capsys):
    monkeypatch.setenv("TOOLRAIL_DATABASE_URL", url)
    with open_threads(url) as store:
        process = workshop.hang_in_a_turn(store, "t")
        process.kill()
        process.communicate(timeout=PATIENCE)
        assert main(["ask", "what happened?", "--thread", "t", *workshop.flags]) == 0
        assert capsys.readouterr().out.startswith(
            "Done | booked in Oslo | This call was interrupted"
        )
        assert workshop.ran == ["book Oslo", "hang"]
        assert [thread["question"] for thread in store.threads()] == ["what happened?"]
        assert len(store.transcript("t")) == 6
        assert main(["chat", "--delete", "t"]) == 0
        assert store.threads() == []


def test_a_restart_loses_no_finished_turn(postgres, url, build, shop, mode):
    with open_threads(url) as store:
        agent = build(ScriptedModel(["One.", "Two."]), shop.domains, checkpointer=store)
        play(agent, "第一\0问", mode)
        postgres.crash()
        postgres.start()
        texts = [message.text for message in play(agent, "again", mode)["messages"]]
    assert texts == ["第一\0问", "One.", "again", "Two."]


def test_an_outage_in_mid_turn_is_a_clear_error(postgres, url, shop):
    def script(messages):
        if messages[-1].text == "crash":
            postgres.crash()
        return "Ok."

    with open_threads(url) as store:
        agent = prebuilt_agent(ScriptedModel(script), shop.domains, checkpointer=store)
        play(agent, "first")
        try:
            with pytest.raises(ConnectionError, match="Check that it is running"):
                play(agent, "crash", durability="sync")
            with pytest.raises(ConnectionError, match="Check that it is running") as refused:
                open_threads(url)
        finally:
            postgres.start()
        assert "hunter2" not in str(refused.value)
        texts = [message.text for message in play(agent, "last")["messages"]]
    assert texts[:2] + texts[-2:] == ["first", "Ok.", "last", "Ok."]


def test_processes_may_set_up_a_new_database_at_once(url):
    def count_threads(_):
        with open_threads(url) as store:
            return len(store.threads())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_threads, range(4))) == [0] * 4
