"""The right result of each job."""

import numpy as np
from common import Floats, Steps


def jacobi(steps: Steps, grid: Floats) -> Floats:
    g = grid.copy()
    for _ in steps():
        g[1:-1, 1:-1] = (g[:-2, 1:-1] + g[2:, 1:-1] + g[1:-1, :-2] + g[1:-1, 2:]) / 4
    return g


def conjugate_gradient(steps: Steps, b: Floats) -> Floats:
    x, r, p = np.zeros(b.shape), b.astype(float), b.astype(float)
    for _ in steps():
        g, rr = np.pad(p, 1), (r * r).sum()
        q = 4 * p - g[:-2, 1:-1] - g[2:, 1:-1] - g[1:-1, :-2] - g[1:-1, 2:]
        alpha = rr / (p * q).sum()
        x, r = x + alpha * p, r - alpha * q
        p = r + (r * r).sum() / rr * p
    return x.astype(np.float32)


def frames(steps: Steps, stream: Floats) -> Floats:
    frame = np.pad(stream[max(steps()) % len(stream)], 1, "edge")
    return np.asarray((frame[:-2] + 2 * frame[1:-1] + frame[2:]) / 4, np.float32)


def temporaries(steps: Steps, values: Floats) -> Floats:
    return (values * 1.005 ** len(list(steps()))).astype(np.float32)


def upload(_steps: Steps, values: Floats) -> Floats:
    return values


download = upload
