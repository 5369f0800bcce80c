"""How the commands set JAX up. The Python API leaves these choices to its caller."""

import os
import platform
import sys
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
    # So XLA's autotune cache is off: on a GPU, a failed write there fails the compilation.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")
    if platform.machine().lower() in ("x86_64", "amd64"):
        # XLA takes LLVM's tuning hints for missing instructions, and logs an error about SIGILL
        # for each sound program that it loads (jax-ml/jax#38445). Real failures are raised.
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def fall_back_on_cpu() -> None:
    """If the accelerator cannot be had. A TPU serves one process, which may be training."""
    import jax

    try:
        jax.devices()
    except RuntimeError as error:
        jax.config.update("jax_platforms", "cpu")
        print(f"Note: this runs on the CPU. {str(error).splitlines()[0][:200]}", file=sys.stderr)
