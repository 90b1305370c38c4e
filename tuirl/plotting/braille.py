"""The Unicode braille block, whose characters are 4x2 grids of dots."""

import numpy as np

BRAILLE_DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
"""The bit of each dot in a braille cell."""
BRAILLE_BASE = 0x2800
"""The code point of the empty cell; add the bits of the raised dots to it."""
