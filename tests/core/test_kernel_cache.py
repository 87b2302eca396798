import subprocess
import sys

import numpy as np

from errant_gui.media.yuv import convert_to_yuv420


def test_cached_kernel_runs_without_importing_the_compiler_registries():
    convert_to_yuv420(np.zeros((2, 2, 4), np.uint8), range(2))  # Fills the cache.
    script = (
        "import sys, numpy as np\n"
        "from errant_gui.media.yuv import convert_to_yuv420\n"
        "frame = convert_to_yuv420(np.full((2, 2, 4), 255, np.uint8), range(2))\n"
        "print(bytes(frame.planes[0])[0], 'scipy.linalg' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["235", "False"]
