"""`publish`: a tagged release on the Hugging Face Hub."""

import sys
from functools import partial
from typing import Any

from ..core.errors import count, some
from ..publishing.publish import Published, publish
from ..publishing.request import CONTENTS
from .export import add_data_options, print_rows, size_text
from .shared import Commands, add_set_options, print_counts

_HOLDS = {"manifest": "hashes and counts, with no text, image or id", "full": "THE TEXTS AND THE IMAGES"}


def add(commands: Commands) -> None:
    command = commands.add_parser("publish", help="release a version on the Hub; by default only hashes of the cases")
    add_set_options(command)
    command.add_argument("repo", metavar="REPO", help="a dataset repo, such as my-org/my-set")
    command.add_argument("--version", required=True, metavar="X.Y.Z", help="becomes the tag vX.Y.Z, and never changes")
    command.add_argument("--content", choices=CONTENTS, default="manifest", help="full adds reports and images")
    command.add_argument(
        "--license", metavar="ID", help="the Hub's id, such as cc-by-4.0; a full release of your own needs it"
    )
    command.add_argument("--public", action="store_true", help="let everyone read it; default: private")
    command.add_argument("--dry-run", metavar="OUT", help="write the files to this folder, and leave the Hub alone")
    add_data_options(command, "all")
    command.add_argument("--accept-faults", action="store_true", help="publish cases that fail the audit")
    command.add_argument(
        "--allow-restricted", action="store_true", help="I hold the right to put this restricted data in a private repo"
    )
    command.add_argument("--new-key", action="store_true", help="go on though the last release's key is lost")
    command.add_argument("--yes", action="store_true", help="don't ask before sending, as happens on a terminal")
    command.set_defaults(command=_publish)
    missing_images = next(action for action in command._actions if action.dest == "missing_images")
    missing_images.default, missing_images.help = None, "default: keep for a manifest, error for full content"


def _publish(yes: bool, **options: Any) -> int:
    asks = not yes and sys.stdin.isatty() and sys.stdout.isatty()
    result = publish(**options, confirm=partial(_confirm, asks=asks))
    if result.status == "planned":
        print("Nothing was sent.")
        return 1
    if result.status == "unchanged":
        print(f"{result.release} is already published with this content. Nothing was sent.")
    elif result.status == "dry run":
        _print_plan(result)
        print(f"\nA dry run: the files are in {options['dry_run']}. Nothing was sent, or compared with the Hub.")
    else:
        print(f"\nPublished {result.release}: {result.url}")
    if result.key_file:
        print(f"Keep {result.key_file} with the set, and off the Hub: the release doesn't load without it.")
    return 0


def _confirm(plan: Published, asks: bool) -> bool:
    _print_plan(plan)
    sys.stdout.flush()
    try:
        return not asks or input("\nA published version can't be changed. Publish? [y/N] ").lower() in ("y", "yes")
    except EOFError:
        return False


def _print_plan(plan: Published) -> None:
    files = f"{count(len(plan.files), 'file')}, {size_text(sum(plan.files.values()))}"
    print(f"{plan.release}, {'private' if plan.is_private else 'PUBLIC'}: {_HOLDS[plan.content]} ({files})")
    print_rows(plan.rows, plan.left_out)
    if changes := plan.changes:
        lists = {"added": changes.added, "edited": changes.edited, "moved to another split": changes.moved}
        counts = {f"{name}: {some(ids)}" if ids else name: len(ids) for name, ids in lists.items()}
        print_counts(f"Cases since v{changes.since}", counts | {"removed": changes.removed})
        crossing = {"INTO": changes.patients_into_test, "OUT OF": changes.patients_out_of_test}
        print_counts(
            "Patients who move", {f"{way} TEST: {some(ids)}": len(ids) for way, ids in crossing.items() if ids}
        )
    if plan.deleted:
        title = f"\nDeletes {count(len(plan.deleted), 'file')} from the main branch; earlier tags keep theirs"
        print(title, *plan.deleted, sep="\n  ")
    if plan.kept:
        print(f"\nKeeps the repo's other files, which the new tag holds too: {some(plan.kept, 10)}")
    for note in plan.notes:
        print(f"\n{note}")
