import re
import sys
from pathlib import Path

import jobs


def test_pytorchs_own_distributed_test_passes():
    """It changes the environment and the start method of its process, so it gets one of its own."""
    output = jobs.command(sys.executable, "-m", "pytest", "-q", "-rf", Path(__file__).with_name("upstream.py"), timeout=900).stdout
    assert int(re.search(r"(\d+) passed", output)[1]) >= 66, output
