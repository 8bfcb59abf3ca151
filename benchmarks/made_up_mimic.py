"""Write made-up studies in MIMIC-CXR's layout: the report archive, with the metadata and split tables beside it.

    python benchmarks/made_up_mimic.py DIR --studies 227835

No report repeats. Stock sentences do, as in real reports, so the share of sentences seen only once is printed:
a cache cannot help with those.
"""

import argparse
import csv
import gzip
import io
import random
import re
import textwrap
import tomllib
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

FULL_SIZE = 227_835
ARCHIVE = "mimic-cxr-reports.zip"
WORDING = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
NORMAL_SHARE = 1 / 3
VIEWS = {("AP",): 50, ("PA", "LATERAL"): 30, ("AP", "LATERAL"): 8, ("PA", "LL"): 7, ("AP", "AP"): 2, ("",): 3}
SPLITS = {"train": 222_758, "validate": 1_808, "test": 3_269}
METADATA = ("dicom_id", "subject_id", "study_id", "ViewPosition", "Rows", "Columns")

_PARTS = re.compile(r"<([^<>]*)>")
_SLOT = re.compile(r"\{([a-z]+)\}")


@dataclass(frozen=True)
class Report:
    text: str  # the whole file
    sentences: Sequence[str]  # of the findings and the impression
    normal: bool


def reports(count: int, seed: int = 0) -> Iterator[Report]:
    """Reports whose findings and impressions all differ. A smaller count gives the first of the same ones."""
    rng = random.Random(seed)
    seen: set[str] = set()
    while len(seen) < count:
        report = _report(rng)
        if (body := " ".join(report.sentences)) not in seen:
            seen.add(body)
            yield report


def describe(made: Sequence[Report]) -> str:
    counts = Counter(sentence for report in made for sentence in report.sentences)
    words = sum(len(sentence.split()) * times for sentence, times in counts.items())
    once = sum(times == 1 for times in counts.values())
    return (
        f"{len(made):,} made-up reports, {sum(report.normal for report in made) / len(made):.0%} normal, "
        f"with {words / len(made):.0f} words of findings and impression on average. "
        f"Of their {counts.total():,} sentences, {once / counts.total():.0%} are seen only once."
    )


def write(folder: Path, made: Sequence[Report], seed: int = 0) -> None:
    rng = random.Random(seed)
    metadata: list[Sequence[object]] = [METADATA]
    splits: list[Sequence[object]] = [("dicom_id", "study_id", "subject_id", "split")]
    subject, split = 90_000_000, "train"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / ARCHIVE, "w") as archive:
        for study, report in zip(rng.sample(range(95_000_000, 100_000_000), len(made)), made, strict=True):
            if rng.random() < 65_379 / FULL_SIZE:  # MIMIC's patients per study
                subject += rng.randint(1, 250)
                [split] = rng.choices(list(SPLITS), list(SPLITS.values()))
            member = zipfile.ZipInfo(f"files/p{str(subject)[:2]}/p{subject}/s{study}.txt")
            archive.writestr(member, report.text, zipfile.ZIP_DEFLATED)
            for view in rng.choices(list(VIEWS), list(VIEWS.values()))[0]:
                dicom = "9" + rng.randbytes(20).hex("-", 4)[1:]
                metadata.append((dicom, subject, study, view, 3056, 2544))
                splits.append((dicom, study, subject, split))
    _write_table(folder / "mimic-cxr-2.0.0-metadata.csv.gz", metadata)
    _write_table(folder / "mimic-cxr-2.0.0-split.csv.gz", splits)


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with io.TextIOWrapper(gzip.GzipFile(path, "wb", mtime=0), encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _expand(choices: Sequence[str], slots: Mapping[str, Sequence[str]], rng: random.Random) -> str:
    text = rng.choice(choices)
    while "<" in text:
        text = _PARTS.sub(lambda parts: rng.choice(parts[1].split("|")), text)
    return _SLOT.sub(lambda slot: _expand(slots[slot[1]], slots, rng), text)


def _report(rng: random.Random) -> Report:
    facts = {name: [_expand(choices, {}, rng)] for name, choices in WORDING["facts"].items()}
    slots = WORDING["slots"] | rng.choice(WORDING["courses"]) | facts

    def sentence(choices: Sequence[str]) -> str:
        text = _expand(choices, slots, rng)
        return f"{text[0].upper()}{text[1:]}."

    normal = rng.random() < NORMAL_SHARE
    present: list[dict[str, list[str]]] = []
    while not (normal or present):
        present = [topic for topic in WORDING["topics"] if rng.random() < topic["rate"]]
    absent = [topic for topic in WORDING["topics"] if topic not in present]

    findings = [sentence(topic["present"]) for topic in present]
    findings += [sentence(t["absent"]) for t in absent if "absent" in t and rng.random() < (0.9 if normal else 0.15)]
    if nouns := [topic["noun"] for topic in absent if "noun" in topic and rng.random() < 0.8]:
        listed = " or ".join(filter(None, [", ".join(nouns[:-1]), nouns[-1]]))
        findings.append(sentence([rng.choice(slots["none"]).format(listed)]))
    findings += [sentence([filler]) for filler in rng.sample(slots["filler"], rng.randint(0, 2 if normal else 1))]
    impression = [sentence(topic["impression"]) for topic in present if "impression" in topic][-3:]
    impression = impression or [sentence(slots["normal"])]

    # In about MIMIC's shares: both sections, an impression alone, findings alone, or an unheaded paragraph.
    [header] = rng.choices(["both", "IMPRESSION: ", "FINDINGS: ", ""], [54, 29, 12, 5])
    if header != "both":
        impression, body = [], [header + "  ".join(findings)]
    elif len(impression) > 1 and rng.random() < 0.5:
        numbered = (f"{number}.  {text}" for number, text in enumerate(impression, 1))
        body = ["FINDINGS: " + "  ".join(findings), "IMPRESSION:", *numbered]
    else:
        body = ["FINDINGS: " + "  ".join(findings), "IMPRESSION: " + "  ".join(impression)]
    text = f"{'':33}FINAL REPORT\n" + _wrapped(*_expand(slots["context"], slots, rng).split("\n"), *body)
    if rng.random() < 0.03:
        above = rng.choice([" WET READ: ___ ___ 9:15 PM\n", f"{'':33}FINAL ADDENDUM\n"])
        said = sentence(slots["normal"]) if "WET" in above else "Findings were discussed with Dr. ___ on ___."
        text = above + _wrapped(said) + f" {'_' * 78}\n" + text
    return Report(text, findings + impression, normal)


def _wrapped(*paragraphs: str) -> str:
    wrapper = textwrap.TextWrapper(79, initial_indent=" ", subsequent_indent=" ", break_on_hyphens=False)
    return "\n \n".join(wrapper.fill(paragraph.replace(": ", ":  ", 1)) for paragraph in paragraphs) + "\n"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--studies", type=positive, default=FULL_SIZE, metavar="N", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.folder.is_file() or any(arguments.folder.glob("*")):
        parser.error(f"{arguments.folder} is in use, and these files have the real ones' names. Name a new folder.")
    made = list(reports(arguments.studies, arguments.seed))
    write(arguments.folder, made, arguments.seed)
    print(describe(made))


if __name__ == "__main__":
    main()
