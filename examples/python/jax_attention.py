"""Two compiled JAX functions: attention, and an activation that XLA fuses into one kernel.

    kernpath record -- python examples/python/jax_attention.py
    kernpath report tree
"""

# JAX need not be installed where the types are checked.
# mypy: disable-error-code=import, allow-untyped-decorators

import jax
import jax.numpy as jnp

ROUNDS = 25
LENGTH, WIDTH = 1024, 64


@jax.jit
def attend(x: jax.Array) -> jax.Array:
    return jax.nn.softmax(x @ x.T / WIDTH**0.5) @ x


@jax.jit
def activate(x: jax.Array) -> jax.Array:
    return x * jnp.tanh(x)


def main() -> None:
    ones = jnp.ones((LENGTH, WIDTH))
    # The first calls compile, and XLA launches kernels of its own to tune them.
    activate(attend(ones)).block_until_ready()
    for _ in range(ROUNDS):
        mixed = attend(ones)
        result = activate(mixed)
        result.block_until_ready()
    # Attention averages rows, and these are all alike.
    assert jnp.allclose(result, jnp.tanh(1.0), rtol=1e-2)
    print(f"{ROUNDS} rounds of attention on {jax.default_backend()}: correct")


if __name__ == "__main__":
    main()
