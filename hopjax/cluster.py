"""Joining the hosts of one run, and leaving them with a message when one is missing."""

import ipaddress
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import NoReturn

from pgx_like.errors import OUT_OF_MEMORY, InputError, as_flags, is_out_of_memory
from pgx_like.settings import setting
from train.runner.progress import say

HEARTBEAT_SECONDS = 30
GRACE_SECONDS = 30
"""JAX's own time limit ends the process with a C++ stack trace, so ours comes first by this."""

_flag = partial(setting, "Several hosts: start the same command on each, but for --host-id")


@dataclass(frozen=True, kw_only=True)
class Cluster:
    coordinator: str | None = _flag(None, "ADDRESS:PORT, where host 0 listens for the others.")
    num_hosts: int = _flag(1, "Processes in all.")
    host_id: int = _flag(0, "This one's number, from 0.")
    join_seconds: int = _flag(120, "How long to wait for all the hosts.")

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

        mend = "check that each was started with a --host-id of its own, and can reach that address"
        if loopback := _hidden_loopback(address):
            mend = (
                f"on this machine {address} means {loopback}, which no other machine can reach; "
                "give --coordinator host 0's network address"
            )
            say(f"Warning: {mend}.")
        late = (
            f"not all {self.num_hosts} hosts joined at {self.coordinator} within "
            f"{self.join_seconds} s; {mend}"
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
            self._take_own_gpus()
            # On a TPU pod the hardware numbers the processes, and not `host_id`.
            with output, redirect_stdout(sys.stdout if jax.process_index() else output):
                yield
        except InputError as error:
            _leave(error, 2)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if is_out_of_memory(error):
                _leave(OUT_OF_MEMORY, 1)
            cause = " ".join(str(error).split())[:200]
            _leave(f"another host has stopped, or cannot be reached ({cause}). {RESUME}", 1)

    def _take_own_gpus(self) -> None:
        """JAX would give every process all the GPUs that it sees. Call this before any array."""
        import jax
        from jax._src.distributed import global_state  # nothing public works before a backend does

        from train.runner.devices import count_nvidia_gpus

        visible, store = os.environ.get("CUDA_VISIBLE_DEVICES"), global_state.client
        chosen = os.environ.get("JAX_LOCAL_DEVICE_IDS")
        assert store is not None
        store.key_value_set(
            f"hopjax/gpus/{self.host_id}", repr((socket.gethostname(), visible, chosen))
        )
        places = [
            store.blocking_key_value_get(f"hopjax/gpus/{host}", 1000 * self.join_seconds)
            for host in range(self.num_hosts)
        ]
        if chosen or os.environ.get("JAX_PLATFORMS") == "cpu" or not find_spec("jax_plugins"):
            return
        count = count_nvidia_gpus() if visible is None else len(visible.replace(",", " ").split())
        if own := share_of_gpus(places, self.host_id, count):
            jax.config.update("jax_cuda_visible_devices", ",".join(map(str, own)))


def share_of_gpus(places: list[str], host_id: int, count: int) -> range:
    """Processes in one place see the same GPUs, and take equally many of them."""
    sharers = [host for host, place in enumerate(places) if place == places[host_id]]
    if count % len(sharers):
        raise InputError(
            f"{len(sharers)} processes on this machine cannot share its {count} GPUs evenly; "
            "start one process a machine, which uses them all"
        )
    each = count // len(sharers)
    return range(each * sharers.index(host_id), each * (sharers.index(host_id) + 1))


def _hidden_loopback(address: str) -> str | None:
    """What a machine's name resolves to, if that is loopback, as Debian has it for its own."""
    with suppress(OSError, UnicodeError):
        found = str(socket.getaddrinfo(address.strip("[]"), None)[0][4][0])
        is_meant = address.strip("[]").lower() in (found, "localhost")
        return found if ipaddress.ip_address(found).is_loopback and not is_meant else None
    return None


RESUME = "To go on from the last checkpoint, start them all again with --resume."


def _leave(message: object, code: int) -> NoReturn:
    """At once: a normal exit would wait for the other hosts."""
    print(f"hopjax: {as_flags(message)}", file=sys.stderr, flush=True)
    os._exit(code)
