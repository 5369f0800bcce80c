"""Settings. Nothing here imports JAX, so that `--help` is instant."""
