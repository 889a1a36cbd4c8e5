"""The Python peers.

run.py list WORKLOAD
run.py run WORKLOAD NAME FOLDER RUNS
run.py versions
"""

import importlib
import sys
from importlib.metadata import distributions
from pathlib import Path

from harness import PEERS, Stopwatch, read_arrays


def versions() -> list[str]:
    """The installed version of each package that the requirements name."""
    lines = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    names = {line.split("==")[0] for line in lines}
    found = (package for package in distributions() if package.name in names)
    return sorted({f"{package.name} {package.version}" for package in found})


def main(arguments: list[str]) -> None:
    for family in sorted(Path(__file__).parent.glob("*.py")):
        importlib.import_module(family.stem)
    match arguments:
        case ["list", workload]:
            for name in PEERS.get(workload, {}):
                print(name)
        case ["run", workload, name, folder, runs]:
            watch = Stopwatch(int(runs))
            output = PEERS[workload][name](read_arrays(Path(folder)), watch)
            watch.hand_in(output, Path(folder))
        case ["versions"]:
            print(", ".join(versions()))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
