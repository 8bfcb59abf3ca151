"""Label a CSV of `id` and `report` with medspaCy's stock rules and a short keyword list, and print the times.

    python benchmarks/medspacy_labels.py TABLE OUT

Run it with a Python that has `medspacy==1.3.1`.
"""

import csv
import json
import sys
from importlib.metadata import version
from pathlib import Path
from time import process_time

KEYWORDS = {
    "Atelectasis": ["atelectasis", "atelectatic", "collapse"],
    "Cardiomegaly": ["cardiomegaly", "enlarged heart", "heart is enlarged", "cardiac enlargement"],
    "Consolidation": ["consolidation"],
    "Edema": ["edema"],
    "Enlarged Cardiomediastinum": ["widened mediastinum", "mediastinal widening"],
    "Fracture": ["fracture", "fractures"],
    "Lung Lesion": ["nodule", "nodules", "mass"],
    "Lung Opacity": ["opacity", "opacities", "infiltrate", "airspace disease"],
    "Pleural Effusion": ["effusion", "effusions"],
    "Pleural Other": ["pleural thickening"],
    "Pneumonia": ["pneumonia"],
    "Pneumothorax": ["pneumothorax"],
    "Support Devices": ["tube", "catheter", "picc", "pacemaker"],
}
VALUES = ("", "0", "-1", "1")  # where mentions disagree, the later wins


def main(table: Path, out: Path) -> None:
    start = process_time()
    import medspacy  # type: ignore[import-not-found]
    from loguru import logger  # type: ignore[import-not-found]
    from medspacy.ner import TargetRule  # type: ignore[import-not-found]

    logger.remove()  # the sentence splitter would write a debug line for every token
    nlp = medspacy.load()
    rules = [TargetRule(word, finding) for finding, words in KEYWORDS.items() for word in words]
    nlp.get_pipe("medspacy_target_matcher").add(rules)
    nlp("A warm-up shows cardiomegaly. No edema.")

    ready = process_time()
    with table.open(encoding="utf-8", newline="") as source, out.open("w", encoding="utf-8", newline="") as target:
        rows = list(csv.DictReader(source))
        writer = csv.writer(target)
        writer.writerow(["id", *KEYWORDS])
        for row, doc in zip(rows, nlp.pipe(row["report"] for row in rows), strict=True):
            ranks = dict.fromkeys(KEYWORDS, 0)
            for mention in doc.ents:
                rank = 1 if mention._.is_negated else 2 if mention._.is_uncertain else 3
                ranks[mention.label_] = max(rank, ranks[mention.label_])
            writer.writerow([row["id"], *(VALUES[rank] for rank in ranks.values())])
    times = {"set_up": ready - start, "seconds": process_time() - ready}
    print(json.dumps({"name": f"medspaCy {version('medspacy')}, labels", "reports": len(rows), **times}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
