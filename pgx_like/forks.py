"""JAX from a forked process. Its threads do not survive a fork, so a call there would hang."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle
import jax

_was_started = _has_lost_jax = False


def _before_fork() -> None:
    """JAX has no public way to ask whether it has started, but then it refuses this setting."""
    global _was_started
    count = jax.config.values["jax_num_cpu_devices"]
    try:
        jax.config.update("jax_num_cpu_devices", count + 2)
        jax.config.update("jax_num_cpu_devices", count)
    except RuntimeError:
        _was_started = True


def _after_fork() -> None:
    global _has_lost_jax
    _has_lost_jax = _was_started


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def where_jax_works(build: Callable[[], Any]) -> Any:
    """What `build` makes; in such a fork, a stand-in that calls its methods in a new process."""
    return _Remote(build) if _has_lost_jax else build()


class _Remote:
    """The process ends when its input does, so it never outlives this one."""

    def __init__(self, build: Callable[[], Any]) -> None:
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "JAX_PLATFORMS": "cpu"}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-m", __name__],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        cloudpickle.dump(build, self._process.stdin)  # it can take a class from the user's script

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
            if isinstance(result, Exception):
                raise result
            return result

        return call


def _serve() -> None:
    requests, results = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a game may print
    served = pickle.load(requests)()
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        try:
            result = jax.device_get(getattr(served, method)(*arguments))
        except Exception as error:
            result = error
        cloudpickle.dump(result, results)
        results.flush()


if __name__ == "__main__":
    _serve()
