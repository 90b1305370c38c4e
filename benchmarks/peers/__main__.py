"""Serve `call_peer`: read pickled calls from stdin and write pickled results to stdout."""

import os
import pickle
import sys
from pkgutil import resolve_name

with os.fdopen(os.dup(1), "wb") as results:
    os.dup2(2, 1)  # Output from a peer library goes to stderr, not into the results.
    while sys.stdin.buffer.peek(1):
        function_name, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(resolve_name(f"{__package__}.{function_name}")(*arguments), results)
        results.flush()
