"""JAX functions as JavaScript: loops over typed arrays, with every shape fixed at export."""
