"""The Python peers.

run.py serve       Runs each request on standard input in a process of its own
run.py versions
"""

import json
import multiprocessing
import os
import sys
import warnings
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import files
import learners
from harness import Job


def versions() -> list[str]:
    """The installed version of each package that the requirements name."""
    lines = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    names = {line.split("==")[0] for line in lines}
    found = (package for package in distributions() if package.name in names)
    return sorted({f"{package.name} {package.version}" for package in found})


def run(request: dict[str, Any]) -> None:
    # Standard output is for the server's answers, and some libraries print.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore")
    job = Job(request)
    output = files.run(job) if job.x is None else learners.run(job)
    job.watch.hand_in(output, job.folder)


def serve() -> None:
    for request in map(json.loads, sys.stdin):
        process = multiprocessing.Process(target=run, args=(request,))
        process.start()
        process.join(request["timeout"])
        answers = {0: "done", None: f"over {request['timeout']} s"}
        print(answers.get(process.exitcode, "failed"), flush=True)
        process.kill()
        process.join()


def main(arguments: list[str]) -> None:
    match arguments:
        case ["serve"]:
            serve()
        case ["versions"]:
            print(", ".join(versions()))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
