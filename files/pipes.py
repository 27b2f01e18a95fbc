"""Processes that read untrusted files beside this one, and the messages that go to and fro."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

Frame = tuple[Any, bytes]  # What a pipe carries: facts that JSON can hold, and bytes.


def start(module: str, *arguments: int | str, stderr: int | None = None) -> subprocess.Popen[bytes]:
    """Run the module's `serve(*arguments)`, without Django."""
    return subprocess.Popen(
        # -P keeps a folder named `files` in the user's directory from hiding our package.
        [sys.executable, "-P", "-c", f"from {module} import serve; serve(*{arguments!a})"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        process_group=0,  # Ctrl-C is for the command, which then stops this process.
    )


def stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def send(pipe: IO[bytes], frames: Sequence[Frame]) -> None:
    """One line of JSON with each frame's facts and length, and then all their bytes."""
    header = json.dumps([(facts, len(data)) for facts, data in frames])
    pipe.writelines([header.encode(), b"\n", *(data for _, data in frames)])
    pipe.flush()


def receive(pipe: IO[bytes]) -> list[Frame]:
    if not (header := pipe.readline()).endswith(b"\n"):
        raise EOFError
    frames = []
    for facts, length in json.loads(header):
        if len(data := pipe.read(length)) < length:
            raise EOFError
        frames.append((facts, data))
    return frames
