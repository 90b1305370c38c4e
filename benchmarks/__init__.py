"""Speed and playing-strength benchmarks against peer libraries. Run `python -m benchmarks`."""

import os

# A benchmark that starts a night must not contact the desktop session.
os.environ["WAKEPY_FAKE_SUCCESS"] = "1"
