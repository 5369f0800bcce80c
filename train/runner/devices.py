"""What the run is on, and whether it fits there."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import psutil
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from pgx_like.errors import InputError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
BATCH_A_DEVICE = 256
"""Every update waits for the devices to average their gradients, so a small batch stays on one."""


class Footprint(NamedTuple):
    """Upper estimates, in bytes."""

    state: int
    scratch: int = 0  # the largest temporaries
    settings: str = "`num_envs`, or the buffer, batch or network size"  # those that would lower it


@dataclass(frozen=True)
class Layout:
    """So many devices along one axis. JAX's partitioner does the rest, averaged gradients too."""

    count: int
    per_env: tuple[str, ...] = ()
    """The paths in a learner's state whose arrays have a row for each environment."""

    @classmethod
    def choose(
        cls,
        num_envs: int,
        batch_size: int,
        wanted: int | None,
        per_env: tuple[str, ...] = (),
        cpu_devices: int = 1,
    ) -> "Layout":
        """Unless told, as many devices as share the work evenly and have enough of it; on a CPU,
        up to `cpu_devices`."""
        count, are = wanted or jax.device_count(), f"JAX has {jax.device_count()}"
        if not wanted and jax.process_count() == 1:
            is_cpu = jax.default_backend() == "cpu"
            most = min(count, cpu_devices if is_cpu else max(batch_size // BATCH_A_DEVICE, 1))
            count = max(n for n in range(1, most + 1) if not (num_envs % n or batch_size % n))
        if count > jax.device_count():
            raise InputError(f"`devices` {count} is too many: {are}")
        if count < jax.device_count() and jax.process_count() > 1:
            raise InputError(f"several hosts train on all their devices: {are}, not {count}")
        if num_envs % count:
            raise InputError(
                f"`num_envs` {num_envs} does not divide among {count} devices; "
                f"use {num_envs + -num_envs % count}, or fewer `devices`"
            )
        return cls(count, per_env)

    def describe(self) -> str:
        hosts = f" on {jax.process_count()} hosts" * (jax.process_count() > 1)
        return f"{self.count} × {describe()}{hosts}" if self.count > 1 else describe()

    def shardings(self, state: Any, env_axis: int) -> Any:
        """Each device has its share of the environments' arrays, and a copy of all others."""

        def of(path: Any, _: Any) -> NamedSharding:
            name = jax.tree_util.keystr(path, simple=True, separator=".")
            return self.along(env_axis if name.startswith(self.per_env) else None)

        return jax.tree.map_with_path(of, state) if self.count > 1 else None

    def share_out(self, tree: Any, axis: int) -> Any:
        return jax.lax.with_sharding_constraint(tree, self.along(axis)) if self.count > 1 else tree

    def by_share(self, function: Callable[..., Any], *axes: int | None) -> Callable[..., Any]:
        """The function, on each device for its own boards; the partitioner would gather them all to
        flatten them. `axes` say where each argument has its boards, and last, the result."""
        if self.count == 1:
            return function
        *given, result = (self.along(axis).spec for axis in axes)
        mesh = self.along(None).mesh
        return jax.shard_map(
            function, mesh=mesh, in_specs=tuple(given), out_specs=result, check_vma=False
        )

    def along(self, axis: int | None) -> NamedSharding:
        mesh = Mesh(jax.devices()[: self.count], ("envs",))
        return NamedSharding(mesh, P() if axis is None else P(*[None] * axis, "envs"))


def divide_cpu(devices: int | None = None) -> None:
    """Has JAX treat the CPU as up to so many devices, each with a core; by default two. It does
    nothing if the user has set their number, or if JAX has started."""
    is_set = jax.config.values["jax_num_cpu_devices"] > 0
    if not (
        is_set
        or "device_count" in os.environ.get("XLA_FLAGS", "")
        or jax.distributed.is_initialized()
    ):
        with suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", min(max(devices or 0, 2), cores()))


def cores() -> int:
    """Physical ones that this process may use. Two threads of one would share its multipliers."""
    count = psutil.cpu_count(logical=False) or 1
    return min(count, len(os.sched_getaffinity(0))) if sys.platform == "linux" else count


def describe() -> str:
    device = jax.local_devices()[0]
    return (
        "CPU" if device.platform == "cpu" else f"{device.platform.upper()} ({device.device_kind})"
    )


def has_idle_nvidia_gpu() -> bool:
    """Whether the NVIDIA driver lists a GPU while JAX is on the CPU."""
    return jax.default_backend() == "cpu" and count_nvidia_gpus() > 0


def count_nvidia_gpus() -> int:
    """As the driver lists them. It does not start JAX."""
    if (tool := shutil.which("nvidia-smi")) is None:
        return 0
    try:
        listed = subprocess.run([tool, "-L"], capture_output=True, timeout=5).stdout
    except subprocess.TimeoutExpired:
        return 0
    return sum(line.startswith(b"GPU ") for line in listed.splitlines())


def require_memory(needed: Footprint, layout: Layout) -> None:
    """Refuses a size up front; the system would kill the process without a word."""
    # A chunk's state goes in and comes out, and a save makes two more copies on the host.
    working, on_host = 2 * needed.state + needed.scratch, 2 * needed.state
    if stats := jax.local_devices()[0].memory_stats():
        free = stats["bytes_limit"] - stats["bytes_in_use"]
        _require(working // layout.count, free, f"the {describe()}", needed.settings)
        built = on_host + needed.state  # the state is built there
        _require(built, _free_on_host(), "the host", needed.settings)
    else:
        _require(working + on_host, _free_on_host(), "the CPU", needed.settings)


def _require(needed: int, free: int, place: str, settings: str) -> None:
    if needed > free:
        raise InputError(
            f"these settings need about {needed / 1e9:,.1f} GB of memory, and {place} has "
            f"{max(free, 0) / 1e9:,.1f} GB free; lower {settings}"
        )


def _free_on_host() -> int:
    """Within the limits of the machine, the container and `ulimit`."""
    process, free = psutil.Process(), psutil.virtual_memory().available
    used = process.memory_info()
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()) != "max":
        free = min(free, int(limit) - used.rss)
    if sys.platform == "linux":
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (most := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free = min(free, most - taken)
    return free
