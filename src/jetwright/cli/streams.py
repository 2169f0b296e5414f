"""Output whose reader may go away, as `head` does. That must not change a task's exit status."""

import os
from typing import TextIO


def write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        discard(stream)


def discard(stream: TextIO) -> None:
    """Sends all further output nowhere. Python would otherwise fail at its exit, on what is still in the buffer."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, stream.fileno())
    os.close(nowhere)
