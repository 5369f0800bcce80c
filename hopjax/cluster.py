"""Joining the hosts of one run, and leaving them with a message when one is missing."""

import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import NoReturn

from pgx_like.errors import InputError

HEARTBEAT_SECONDS = 30
GRACE_SECONDS = 30
"""JAX's own time limit ends the process with a C++ stack trace, so ours comes first by this."""


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """Several hosts. Start the same command on each, but for --host-id."""

    coordinator: str | None = None
    """ADDRESS:PORT, where host 0 listens for the others."""
    num_hosts: int = 1
    """Processes in all."""
    host_id: int = 0
    """This one's number, from 0. Host 0 writes the logs and prints the result."""
    join_seconds: int = 120
    """How long to wait for all the hosts."""

    @property
    def is_wanted(self) -> bool:
        return self != Cluster()

    @contextmanager
    def joined(self) -> Iterator[None]:
        address, _, port = (self.coordinator or "").rpartition(":")
        if not (address and port.isdecimal() and 0 < int(port) < 2**16) or self.num_hosts < 2:
            raise InputError("several hosts need --coordinator ADDRESS:PORT and --num-hosts N")
        if not 0 <= self.host_id < self.num_hosts or not 1 <= self.join_seconds <= 86_400:
            raise InputError(
                f"--host-id must be from 0 to {self.num_hosts - 1}, "
                "and --join-seconds from 1 to 86,400"
            )
        if self.host_id == 0:  # JAX would crash without a message
            try:
                bare = address.strip("[]")
                family = socket.AF_INET6 if ":" in bare else socket.AF_INET
                socket.create_server((bare, int(port)), family=family).close()
            except OSError as error:
                raise InputError(
                    f"host 0 cannot listen at {self.coordinator} ({error.strerror}); "
                    "--coordinator needs an address of its own and a free port"
                ) from None
        import jax

        late = (
            f"not all {self.num_hosts} hosts joined at {self.coordinator} within "
            f"{self.join_seconds} s; check that each was started, with a --host-id of its own"
        )
        alarm = threading.Timer(self.join_seconds, _leave, (late, 1))
        alarm.daemon = True
        alarm.start()
        jax.distributed.initialize(
            self.coordinator,
            self.num_hosts,
            self.host_id,
            initialization_timeout=self.join_seconds + GRACE_SECONDS,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
            coordinator_bind_address=self.coordinator,
            cluster_detection_method="deactivate",
        )
        alarm.cancel()
        # JAX's collectives print to standard output, where the result alone belongs.
        output = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            with output, redirect_stdout(sys.stdout if self.host_id else output):
                yield
        except InputError as error:
            _leave(error, 2)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())[:200]
            _leave(f"another host has stopped, or cannot be reached ({cause}). {RESUME}", 1)


RESUME = "To go on from the last checkpoint, start them all again with --resume."


def _leave(message: object, code: int) -> NoReturn:
    """At once: a normal exit would wait for the other hosts."""
    print(f"hopjax: {message}", file=sys.stderr, flush=True)
    os._exit(code)
