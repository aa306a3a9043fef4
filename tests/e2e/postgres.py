"""Debian's PostgreSQL in a temporary folder, and a proxy on loopback that can cut a daemon off from it."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from harness import as_user, free_port, wait_until

# The server refuses to run as root.


def program(name):
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))


def roomy_memory():
    """A server makes thousands of files, which on a disk take longer to delete than most tests take to run."""
    return "/dev/shm" if shutil.disk_usage("/dev/shm").free > 2 << 30 else None


class Postgres:
    """It trusts the user `tenure`, and asks any other for a password. Keywords are the server's settings."""

    def __init__(self, on_disk=False, **settings):
        self.home = Path(tempfile.mkdtemp(prefix="tenure-pg-", dir=None if on_disk else roomy_memory()))
        self.data = self.home / "data"
        self.port = free_port()
        self.settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": self.home, **settings}
        self.process = None
        self._numbers = itertools.count()
        self.give(self.home)
        # A locale whose order is not that of bytes.
        locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]
        command = [program("initdb"), "--no-sync", "--username=tenure", *locale, self.data]
        subprocess.run([*as_user("postgres"), *command], cwd=self.home, check=True, capture_output=True)
        rules = [
            "local all tenure trust",
            "host all tenure 127.0.0.1/32 trust",
            "host all all 127.0.0.1/32 scram-sha-256",
        ]
        (self.data / "pg_hba.conf").write_text("\n".join(rules) + "\n")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home)

    @staticmethod
    def give(path):
        if os.geteuid() == 0:
            shutil.chown(path, "postgres", "postgres")

    def start(self):
        settings = [f"--{key}={value}" for key, value in self.settings.items()]
        command = [program("postgres"), "-D", self.data, "-p", str(self.port), *settings]
        with open(self.home / "log", "ab") as log:
            self.process = subprocess.Popen([*as_user("postgres"), *command], cwd=self.home, stderr=log)
        ready = [program("pg_isready"), "--quiet", *self.login("postgres")]
        wait_until(lambda: self.process.poll() is not None or subprocess.run(ready).returncode == 0, 60)
        assert self.process.poll() is None, (self.home / "log").read_text()
        return self

    def stop(self, how=signal.SIGQUIT):
        """SIGQUIT leaves the next start to recover from the log, as a crash does."""
        self.process.send_signal(how)
        self.process.wait(60)

    def login(self, database):
        return ["-h", self.home, "-p", str(self.port), "-U", "tenure", "-d", database]

    def sql(self, text, schema="public"):
        login = self.login(f"dbname=postgres options=-csearch_path={schema}")
        command = [program("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", *login]
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    def new_schema(self):
        """To daemons it is as good as a database, and it is much quicker to make."""
        name = f"tenure{next(self._numbers)}"
        self.sql(f"CREATE SCHEMA {name}")
        return name

    def url(self, schema, port=None):
        options = f"sslmode=disable&options=-csearch_path%3D{schema}"
        return f"postgresql://tenure@127.0.0.1:{port or self.port}/postgres?{options}"


class Link:
    """A daemon's way to the server."""

    def __init__(self, server_port):
        self.server_port = server_port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = set()
        self.is_cut = False
        self.flowing = threading.Event()
        self.flowing.set()
        self.trap = None
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Closes its connections, and each new one."""
        self.is_cut = True
        for each in list(self.sockets):
            self._shut(each)

    def stall(self):
        """Holds all bytes back, and tells neither end."""
        self.flowing.clear()

    def mend(self):
        self.is_cut = False
        self.flowing.set()

    def lose_commit(self, after, *, arrives):
        """Cuts the next connection that sends `after` at its COMMIT, before the server hears it or after."""
        self.trap = (after, "answer" if arrives else "request")

    def hold_commit(self, after):
        """The same, but it stalls there."""
        self.trap = (after, "stall")

    def close(self):
        self.cut()
        self.flowing.set()
        self._shut(self.listener)
        self.listener.close()

    @staticmethod
    def _shut(end):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.sockets |= {client, server}
            doomed = threading.Event()
            answers = threading.Thread(target=self._pump, args=[server, client, lambda _: doomed.is_set()], daemon=True)
            answers.start()
            self._pump(client, server, self._watcher(doomed))
            answers.join()
            self.sockets -= {client, server}

    def _watcher(self, doomed):
        sprung = None

        def must_cut(data):
            nonlocal sprung
            if self.trap and self.trap[0] in data:
                sprung, self.trap = self.trap, None
            if sprung and b"COMMIT\0" in data:
                how, sprung = sprung[1], None
                (self.flowing.clear if how == "stall" else doomed.set)()
                return how == "request"
            return False

        return must_cut

    def _pump(self, source, sink, must_cut):
        with contextlib.suppress(OSError):
            while True:
                data = source.recv(1 << 16)
                is_last = not data or must_cut(data)
                self.flowing.wait()
                if is_last or self.is_cut:
                    break
                sink.sendall(data)
        self._shut(source)
        self._shut(sink)
