"""Does the model understand "no"? The answer, and the sentence that gives it.

Every answer but `too_few` has to be shown by intervals. A failure to show a skill is never taken for its absence.
"""

from collections.abc import Sequence

from ..core.errors import count
from .auc import Estimate, weighted_sum
from .flip_figures import Evidence
from .sheets import Results

ANSWERS = {"yes": "Yes", "partly": "Partly", "no": "No", "does_not_see": "Can't tell", "too_few": "No answer"}

_FAINT = 0.55  # a `sees` below this is too faint to judge "no" by, on any number of images
_BLIND = 0.6
_GROWTHS = (1.5, 2, 3, 5, 10, 20, 50, 100)
_FAILURES = {
    "denials": "denials as a whole",
    "swaps": "texts that affirm one finding and deny another",
    "scope": "two findings under one “no”",
}


def answer(evidence: Evidence) -> str:
    sees, denials, swaps, scope, families, frames, orders, _ = evidence
    low, high = sees.interval()
    if high < _FAINT or (high < _BLIND and low <= 0.5):
        return "does_not_see"
    if low <= 0.5:
        return "too_few"
    if working_phrasings(evidence):
        if failures(evidence):
            return "partly"
        # All of these must hold at once, so they need no correction for their number.
        shown = [_surplus(each, sees, 1 / 2) for each in (denials, swaps)]
        shown += map(_lead, (*families.values(), *orders.values()))
        has_scope = not scope.freedom or _surplus(scope, sees, 1 / 4).value > 0
        return "yes" if sees.value >= _FAINT and has_scope and all(map(_is_above_zero, shown)) else "too_few"
    lacking = [_surplus(denials, sees, 1 / 4), *(_surplus(each, sees, 1 / 2) for each in families.values())]
    may_work = any(_surplus(each, sees, 1 / 2).value > 0 for each in frames.values())  # its family could hide that
    return "no" if not may_work and all(map(_is_below_zero, lacking)) else "too_few"


def working_phrasings(evidence: Evidence) -> list[str]:
    """The families whose denials work. If there is none, the single frames that do."""
    tests = len(evidence.families) + len(evidence.frames)  # either search can turn `no` into `partly`
    families, frames = (
        [
            name
            for name, own in each.items()
            if _is_above_zero(_lead(own), tests) and _surplus(own, evidence.sees, 1 / 4).value > 0
        ]
        for each in (evidence.families, evidence.frames)
    )
    return families or frames


def seen_findings(evidence: Evidence) -> list[str]:
    findings = evidence.findings
    return [
        finding
        for finding, (sees, _) in findings.items()
        if sees.value >= _FAINT and _is_above_zero(_lead(sees), len(findings))
    ]


def failures(evidence: Evidence) -> list[str]:
    """What clearly keeps too little of the lead of `sees`.

    A quarter is enough for one order of the swaps, and where a third finding adds its noise: the scope probe, and a
    single finding.
    """
    sees, denials, swaps, scope, families, _, orders, findings = evidence
    held = {name: _surplus(own, sees, 3 / 4) for name, own in {**families, "denials": denials, "swaps": swaps}.items()}
    held |= {name: _surplus(own, sees, 1 / 4) for name, own in {**orders, "scope": scope}.items()}
    held |= {name: _surplus(findings[name].denials, findings[name].sees, 1 / 4) for name in seen_findings(evidence)}
    failed = (name for name, surplus in held.items() if _is_below_zero(surplus, len(held)))
    return list(dict.fromkeys("swaps" if name in orders else name for name in failed))


def verdict(model: str, evidence: Evidence | None, figures: Results | None, *, was_run: bool) -> Results:
    """`figures` are the model's on `flip`, which it lacks if the task was not run, or could use no image."""
    said: Results = {"answer": "too_few", "findings": [], "phrasings": [], "failures": [], "images_needed": None}
    if not (evidence and figures):
        why = (
            "No two images of one view each have a finding that the other lacks, so {} can't be judged."
            if was_run
            else "The task flip, which the answer comes from, was not run for {}. Run `evaluate` again, with flip."
        )
        return said | {"sentence": why.format(model)}
    said["answer"] = given = answer(evidence)
    if given in ("yes", "partly"):
        failed, seen = failures(evidence), seen_findings(evidence)
        works = [name for name in seen if _is_above_zero(_lead(evidence.findings[name].denials))]
        phrasings = list(evidence.families) if given == "yes" else working_phrasings(evidence)
        for key, names in (("findings", works), ("phrasings", phrasings)):
            said[key] = [name for name in names if name not in failed]
        said["failures"] = failed
    elif given == "no":
        said["findings"] = seen_findings(evidence)
    elif given == "too_few" and (times := next((k for k in _GROWTHS if answer(evidence.grown(k)) != given), None)):
        said["images_needed"] = int(float(f"{times * figures['images']:.2g}"))
    return said | {"sentence": " ".join(filter(None, _sentences(model, said, figures)))}


def _sentences(model: str, said: Results, figures: Results) -> list[str]:
    sees, denials, swaps = (f"{figures[name]['value']:.0%}" for name in ("sees", "denials", "swaps"))
    size = f"{count(figures['images'], 'image')} of {count(figures['patients'], 'patient')}"
    measured = (
        f"On {size}, it tells two findings apart {sees} of the time when texts affirm them, {denials} when texts deny "
        f"them, and {swaps} when they do both. Guessing gets 50%."
    )
    if tied := [name for name, share in figures["ties"].items() if share > 0.9]:
        measured += f" Its margins tie on {_listed(tied)}, and a tie counts as half."
    findings = _listed([name.lower() for name in said["findings"]]) or "the findings together, though for none alone"
    phrasings = _listed([f"“{name}”" for name in said["phrasings"]])
    holds = f"That is shown for {findings}" + (f", with the wording {phrasings}." if phrasings else ".")
    failed = [
        _FAILURES.get(name) or (f"“{name}”" if name in figures["by_phrasing"] else name.lower())
        for name in said["failures"]
    ]
    is_reversed = figures["sees"]["ci95"][1] < 0.4
    needed = f"About {said['images_needed']:,}" if said["images_needed"] else "Many more"
    return {
        "yes": [f"{model} understands “no”.", holds, measured],
        "partly": [f"{model} partly understands “no”.", holds, f"It falls short on {_listed(failed)}.", measured],
        "no": [f"{model} sees the findings, but does not understand “no”.", holds, measured],
        "does_not_see": [
            f"{model} does not see the findings well enough for “no” to be tested.",
            measured,
            "It does far worse than guessing: does it give distances in place of similarities?" * is_reversed,
        ],
        "too_few": [f"This run is too small to judge {model} by.", f"{needed} images would decide.", measured],
    }[said["answer"]]


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _lead(figure: Estimate) -> Estimate:
    return weighted_sum([figure], [1], -0.5)


def _surplus(figure: Estimate, sees: Estimate, share: float) -> Estimate:
    """By how much its lead over 50% exceeds that share of the lead of `sees`."""
    return weighted_sum([figure, sees], [1, -share], (share - 1) / 2)


def _is_above_zero(estimate: Estimate, tests: int = 1) -> bool:
    return estimate.value > estimate.reach(tests)


def _is_below_zero(estimate: Estimate, tests: int = 1) -> bool:
    return -estimate.value > estimate.reach(tests)
