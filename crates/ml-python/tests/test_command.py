"""The `ml` command that the package installs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from test_workflow import ml

SCRIPT = [
    sys.executable,
    "-c",
    "import sys, ml_rs_command; sys.exit(ml_rs_command.main())",
]


def test_it_answers_as_the_program(penguins_file: Path) -> None:
    for arguments in (["describe", str(penguins_file), "--json"], ["--help"]):
        assert subprocess.check_output(SCRIPT + arguments, text=True) == ml(*arguments)
    for arguments, status in ((["nonsense"], 2), (["describe", "absent.csv"], 1)):
        ended = subprocess.run(SCRIPT + arguments, capture_output=True, check=False)
        assert (ended.returncode, ended.stderr[:6]) == (status, b"error:")


def test_a_closed_pipe_is_no_fault() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run(
        [*SCRIPT, "models"], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs signals and named pipes")
def test_ctrl_c_ends_it_at_once(tmp_path: Path) -> None:
    os.mkfifo(path := tmp_path / "slow.csv")
    # Opening returns once the command has begun to read.
    with (
        subprocess.Popen(
            [*SCRIPT, "describe", path], stderr=subprocess.PIPE
        ) as running,
        path.open("w"),
    ):
        running.send_signal(signal.SIGINT)
        assert running.communicate(timeout=30)[1] == b""
        assert running.returncode == -signal.SIGINT
