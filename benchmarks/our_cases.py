"""Run the checkout's whole pipeline on a CSV of `id` and `report` in this process, and print the times.

python benchmarks/our_cases.py TABLE OUT
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time


def main(table: Path, out: Path) -> None:
    start = process_time()
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    import cxr_align

    # The lexicon is built on first use. Like the loading of medspaCy's rules, that counts as set-up.
    with TemporaryDirectory() as folder:
        warm_up = Path(folder, "reports.csv")
        warm_up.write_text("id,report\n9,There is mild cardiomegaly. A small left effusion is seen. No pneumothorax.\n")
        cxr_align.generate(warm_up, Path(folder, "set"))

    ready = process_time()
    result = cxr_align.generate(table, out, workers=1)
    times = {"set_up": ready - start, "seconds": process_time() - ready}
    print(json.dumps({"name": f"cxr_align, {result.kept:,} cases", "reports": result.read, **times}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
