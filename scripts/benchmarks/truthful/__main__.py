"""Table every count and interval that we print against the truth.

    python scripts/benchmarks/truthful [MODULE...] [--data FOLDER]

Every other module here that defines ``claims(options)`` is run. That function yields a ``Claim``
for each printed number. It takes its skies from ``options.skies()``, and real searches from
``options.searches()``, or makes its own from ``options.seeds``, ``.scale`` and ``.data``.
"""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import pandas as pd
from claims import summary
from worlds import REAL, REAL_VOTES, WORLDS, Case, real


class Options(argparse.Namespace):
    def skies(self) -> Iterator[Case]:
        return (WORLDS[name](seed, self.scale) for name in self.worlds for seed in self.seeds)

    def searches(self) -> Iterator[Case]:
        folders = [self.data / "searches" / name for name in REAL] if self.data else []
        return (real(folder, seed) for folder in folders for seed in self.seeds)


def main() -> None:
    here = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("modules", nargs="*", help="default: all")
    parser.add_argument("--worlds", nargs="*", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1005)))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each sky's size")
    parser.add_argument("--data", type=Path, help="the folder that holds searches/ and votes/")
    parser.add_argument("--pilot-only", action="store_true", help="of the routes of counts")
    parser.add_argument("--by-world", action="store_true", help="a row for each world")
    parser.add_argument("--out", type=Path, help="write every claim to this CSV")
    options = parser.parse_args(namespace=Options())
    modules = [import_module(name) for name in options.modules or here]
    claims = pd.DataFrame(
        claim for module in modules if hasattr(module, "claims") for claim in module.claims(options)
    )
    if options.out:
        claims.to_csv(options.out, index=False)
    if not options.by_world:
        is_real = claims["world"].isin(REAL + REAL_VOTES)
        claims["world"] = is_real.map({True: "real", False: "simulated"})
    print(summary(claims, ["route", "figure", "world"]).round(2).to_string(na_rep=""))
    print(summary(claims, ["route", "world"])[["cases", "stated", "held"]].round(2).to_string())


if __name__ == "__main__":
    main()
