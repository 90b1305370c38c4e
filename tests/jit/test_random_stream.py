import numpy as np

from tuirl.jit.random_stream import create_inline_rng


def test_inline_rng_shares_sequence_with_numpy_generator():
    shared_rng, reference_rng = (np.random.Generator(np.random.SFC64(5)) for _ in range(2))
    with np.errstate(over="ignore"):
        samples = [
            source.random()
            for _ in range(20)
            for source in (create_inline_rng(shared_rng), shared_rng)
        ]
    assert samples == reference_rng.random(40).tolist()
