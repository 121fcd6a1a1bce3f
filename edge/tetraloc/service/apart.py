"""Runs a function in a process of its own, whose CPU and memory are not the caller's."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from tetraloc.errors import UserError
from tetraloc.service.swap import lock_memory

Result = TypeVar("Result")


def run_apart(job: str, function: Callable[..., Result], *arguments: Any, niceness: int = 0) -> Result:
    """Audio goes through pipes into locked memory, never to a disk. `job` names the work, should the process die."""
    command = [sys.executable, "-P", "-m", __name__, str(niceness)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        # Piece by piece: the caller's thread would keep the memory of one whole pickle for good.
        with suppress(BrokenPipeError), process.stdin:
            pickle.dump((function, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
        output = process.stdout.read()
    if process.returncode:
        raise UserError(f"{job} stopped with status {process.returncode}, perhaps for lack of memory. See the log.")
    answer = pickle.loads(output)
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
