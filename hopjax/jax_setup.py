"""How the commands set JAX up. The Python API leaves these choices to its caller."""

import os
import warnings

from platformdirs import user_cache_path


def configure(cpu_only: bool = False) -> None:
    """Call this before JAX is imported. Variables that the user has set win."""
    if cpu_only:
        os.environ["JAX_PLATFORMS"] = "cpu"
    # JAX would take 75% of a GPU, and a second command could not start during training.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("hopjax") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # A cache that is full, read-only or cut short costs only time.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache entry")
