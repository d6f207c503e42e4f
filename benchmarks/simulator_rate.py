"""How many small stacks and pairs the simulator renders in a second, on one core."""

import argparse
import time
from collections.abc import Callable

from allsharp.base.workers import Workers
from allsharp.simulate import KINDS, Photos, lens_pair, simulate


def report(name: str, render: Callable[[int], int], count: int) -> None:
    """Time `render(seed)`, which gives its number of frames."""
    for seed in range(count, 2 * count):  # compiles, and builds the kernels, on other scenes
        render(seed)
    start = time.perf_counter()
    frames = sum(render(seed) for seed in range(count))
    seconds = time.perf_counter() - start
    print(f"| `{name}` | {frames / count:.0f} | {count / seconds:.1f} | {frames / seconds:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", help="a folder of photographs; without it textures are made up")
    parser.add_argument("--size", type=int, default=128, help="side of a frame in pixels")
    parser.add_argument("--count", type=int, default=40, help="stacks of each kind")
    options = parser.parse_args()
    common = {"size": options.size, "photos": Photos(options.photos) if options.photos else None}

    def stack(kind: str, seed: int) -> int:
        simulation = simulate(kind, seed=seed, **common)
        frames, _, _ = simulation.frames, simulation.truth, simulation.depth
        return len(frames)

    def pair(seed: int) -> int:
        lens_pair(seed=seed, **common)
        return 2

    print("| Kind | Frames | Stacks a second | Frames a second |\n|---|---|---|---|")
    with Workers(1):
        for kind in KINDS:
            report(kind, lambda seed, kind=kind: stack(kind, seed), options.count)
        report("lens_pair", pair, options.count)


if __name__ == "__main__":
    main()
