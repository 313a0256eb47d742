"""`ambit gate proxy`, an MCP server over stdio that puts the gate in front of another.

On POSIX this process becomes the server, and a process of its own relays the messages. So the
client holds the server's real process: signals, the exit code and standard error need no passing
on, and no server is left behind when the client kills what it started. If the relay dies, the
server's input ends, and no call reaches it.
"""

from __future__ import annotations

import os
import signal
import sys

from ambit_core.policy.proxy_command import read_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import IO, NoReturn

_CANNOT_RUN, _NOT_FOUND = 126, 127  # A shell gives these codes too.


def main(arguments: Sequence[str]) -> None:
    """Run the proxy with the words after `gate proxy`. This returns only if they are wrong."""
    if options := read_options(arguments):
        run(*options)


def run(runtime: str, name: str, command: Sequence[str]) -> NoReturn:
    """Start `command` behind the gate. `runtime` and `name` identify it, and may be empty."""
    # A runtime that expands `~` in a program's path may not do so in an argument.
    argv = [os.path.expanduser(command[0]), *command[1:]]
    try:
        if sys.platform == "win32":
            _relay_to_child(runtime, name, argv)
        else:
            _become_server(runtime, name, argv)
    except (OSError, ValueError) as error:
        from ambit_core._base.redaction import redact

        cause = error.strerror if isinstance(error, OSError) else "it is no program's name"
        sys.stderr.write(redact(f"ambit gate proxy: cannot start {argv[0]}: {cause}\n"))
        sys.exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN)


def _become_server(runtime: str, name: str, argv: list[str]) -> NoReturn:
    server_input, to_server = os.pipe()
    from_server, server_output = os.pipe()
    if child := os.fork():
        os.waitpid(child, 0)
        os.dup2(server_input, 0)
        os.dup2(server_output, 1)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(argv[0], argv)
    try:
        # The relay outlasts a signal to the whole group, to deliver the server's last messages.
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, signal.SIG_IGN)
        if not os.fork():  # A server that waits for all its children must not wait for the relay.
            os.close(server_input)
            os.close(server_output)
            with open(to_server, "wb") as sink, open(from_server, "rb") as source:
                _relay(runtime, name, argv, sink, source)
                os._exit(0)  # Closing the files would wait for any thread that is writing.
    except Exception as error:
        sys.stderr.write(f"ambit gate proxy: the relay failed with {type(error).__name__}\n")
    finally:
        os._exit(0)


def _relay_to_child(runtime: str, name: str, argv: list[str]) -> NoReturn:
    import shutil
    import subprocess

    program = shutil.which(argv[0]) or argv[0]  # Windows does not find `npx.cmd` by itself.
    server = subprocess.Popen([program, *argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin
    assert server.stdout
    _relay(runtime, name, argv, server.stdin, server.stdout)
    os._exit(server.wait())


def _relay(runtime: str, name: str, argv: list[str], sink: IO[bytes], source: IO[bytes]) -> None:
    # These load after the server has started, so that it does not wait for them.
    from ambit_gate.proxy_calls import ServerGate
    from ambit_gate.proxy_relay import Relay

    Relay(ServerGate(runtime, name, argv), sys.stdout.buffer, sink).run(sys.stdin.buffer, source)
