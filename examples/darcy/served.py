"""The flow through UM-Bridge: python served.py http://localhost:4242 [more URLs]."""

import sys

import telescope

configs = [{"level": level} for level in range(7)]
model = telescope.umbridge_model(sys.argv[1:], "darcy", configs, outputs=["flux", "pressure"])
result = telescope.estimate(model, eps=0.03)
if telescope.rank() == 0:
    print(result)
