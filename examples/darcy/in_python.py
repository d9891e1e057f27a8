"""The flow as a NumPy model: python in_python.py, or the same under mpirun."""

from flow import Array, modes, solve

import telescope


def darcy(level: int, random: telescope.Random) -> tuple[Array, Array | None]:
    normals = random.normal(modes(level))
    return solve(level, normals), solve(level - 1, normals) if random.coupled else None


if __name__ == "__main__":
    result = telescope.estimate(darcy, outputs=["flux", "pressure"], levels=10, cost=modes, eps=0.002)
    if telescope.rank() == 0:
        print(result)
