"""The flow behind a UM-Bridge server: python server.py PORT. It listens on every interface."""

import sys

import numpy as np
import umbridge
from flow import modes, solve

Config = dict[str, int]


class Darcy(umbridge.Model):  # type: ignore[misc]
    def get_input_sizes(self, config: Config) -> list[int]:
        return [modes(config["level"])]

    def get_output_sizes(self, config: Config) -> list[int]:
        return [2]

    def supports_evaluate(self) -> bool:
        return True

    def __call__(self, parameters: list[list[float]], config: Config) -> list[list[float]]:
        return [solve(config["level"], np.array(parameters[0])).tolist()]


umbridge.serve_models([Darcy("darcy")], int(sys.argv[1]))
