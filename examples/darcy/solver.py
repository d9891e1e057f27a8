"""The flow as an executable that knows nothing of Telescope:

telescope run command --exec 'python3 solver.py' --inputs 4,8,16,32,64,128 --outputs flux,pressure --eps 0.01
"""

import sys

import numpy as np
from flow import solve

for line in sys.stdin:
    level, _sample, *inputs = line.split()
    print(*solve(int(level), np.array(inputs, dtype=float)), flush=True)
