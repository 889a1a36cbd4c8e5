"""The Python peers: `run.py list WORKLOAD`, `run.py run WORKLOAD NAME FOLDER RUNS`."""

import importlib
import sys
from pathlib import Path

from harness import PEERS, Stopwatch, read_arrays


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
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
