"""Runs a function in a process of its own, whose CPU and memory are not the caller's."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from tetraloc.errors import UserError
from tetraloc.service.swap import lock_memory

Result = TypeVar("Result")


def run_apart(job: str, function: Callable[..., Result], *arguments: Any, niceness: int = 0) -> Result:
    """Audio goes through pipes into locked memory, never to a disk. `job` names the work, should the process die."""
    command = [sys.executable, "-P", "-m", __name__, str(niceness)]
    process = subprocess.run(command, input=pickle.dumps((function, arguments)), stdout=subprocess.PIPE, check=False)
    if process.returncode:
        raise UserError(f"{job} stopped with status {process.returncode}, perhaps for lack of memory. See the log.")
    answer = pickle.loads(process.stdout)
    if isinstance(answer, UserError):
        raise answer
    return answer


def _main() -> None:
    lock_memory()
    os.nice(int(sys.argv[1]))
    for number in (signal.SIGINT, signal.SIGPIPE):  # end without a word when the caller does
        signal.signal(number, signal.SIG_DFL)
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        sys.exit(1)
    try:
        answer = function(*arguments)
    except UserError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
