import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.conftest import ROOT, eventually


class Container:
    """Debian 12 with a real systemd, and no network."""

    def __init__(self, root):
        self.root = root

    def boot(self):
        options = ["--register=no", "--keep-unit", "--private-network", "-qb"]
        self._nspawn = subprocess.Popen(
            ["systemd-nspawn", "-D", self.root, *options], stdout=subprocess.DEVNULL
        )

        def init():
            children = psutil.Process(self._nspawn.pid).children()
            return next((each.pid for each in children if each.name() == "systemd"), None)

        self._init = eventually(init)
        state = ("systemctl", "is-system-running")
        eventually(lambda: self.run(*state, check=False).stdout.strip() in ("running", "degraded"))

    def pull_the_power(self):
        os.kill(self._init, 9)
        self._nspawn.wait()

    def run(self, *command, check=True):
        environment = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"}
        entered = [shutil.which("nsenter"), "-a", "-t", str(self._init), *command]
        result = subprocess.run(entered, env=environment, capture_output=True, text=True)
        if check and result.returncode:
            journal = self.run("journalctl", "-n", "40", "--no-pager", check=False).stdout
            pytest.fail(f"{command}\n{result.stdout}{result.stderr}\n{journal}")
        return result


@pytest.fixture(scope="module")
def container():
    """The bundle is in /media/stick."""
    if os.geteuid():
        pytest.skip("booting a container needs root")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        root = Path(folder, "root")
        bootstrap = ["debootstrap", "--variant=minbase", "--include=systemd,dbus", "bookworm", root]
        with subprocess.Popen(bootstrap, stdout=subprocess.DEVNULL) as system:
            subprocess.run([ROOT / "deploy" / "bundle", Path(folder, "stick")], check=True)
        assert system.returncode == 0
        Path(folder, "stick").rename(root / "media" / "stick")
        container = Container(root)
        container.boot()
        yield container
        container.pull_the_power()
