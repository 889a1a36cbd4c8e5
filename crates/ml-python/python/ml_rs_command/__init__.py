"""The `ml` command. It is outside `ml_rs`, which takes a second to import scikit-learn."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    """Runs the command on `sys.argv`, and gives its exit status."""
    # Python handles these two itself, where a program of its own would be ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    package = find_spec("ml_rs")
    folders = package.submodule_search_locations if package else None
    spec = PathFinder.find_spec("ml_rs._native", folders or [])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("ml_rs._native is missing; install ml-rs again")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    return int(native.command(sys.argv))
