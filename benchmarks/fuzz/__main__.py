import argparse
import faulthandler
import logging
import sys
from collections import Counter

from benchmarks.fuzz.oversized import OVERSIZED
from benchmarks.fuzz.targets import TARGETS
from benchmarks.fuzz.trials import fuzz, try_oversized

MEMORY_CAP_BYTES = 2 << 30


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--inputs", type=int, default=100_000, help="in all, shared evenly")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    if sys.platform == "linux":  # Elsewhere only the cap on time holds.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    total: Counter[str] = Counter()
    for index, target in enumerate(TARGETS):
        share = len(range(index, options.inputs, len(TARGETS)))
        faulthandler.dump_traceback_later(300 + share / 10, exit=True)  # Shows where it hangs.
        outcomes = fuzz(target, share, options.seed)
        print(f"{target.name:32}{dict(outcomes) or 'no seeds'}", flush=True)
        total += outcomes
    print(f"{total.total():<32,}{dict(total)}")
    limits = {try_oversized(name) for name in OVERSIZED}
    sys.exit(not (total.keys() <= {"read", "refused"} and limits == {"refused"}))


if __name__ == "__main__":
    main()
