"""A claim as one short sentence, in each of the frames of phrasings.toml."""

from typing import NamedTuple

from ...core.facts import Claim
from ...files.packaged import packaged_toml

_FILE = packaged_toml("text/write/phrasings.toml")
_ARTICLES = {phrase.partition(" ")[2]: phrase.partition(" ")[0] for phrase in _FILE["need_article"]}

SIDED = frozenset(_FILE["sided"])  # the subjects that can be said with a side


class Frame(NamedTuple):
    affirming: str
    denying: str
    family: str = ""
    held_out: bool = False  # training never uses it

    def sentence(self, claim: Claim) -> str:
        phrase = _FILE["sided"][claim.subject].format(side=claim.side) if claim.side else claim.subject
        article = _ARTICLES.get(claim.subject)
        text = self.affirming if claim.is_affirmed else self.denying
        text = text.replace("{a finding}", f"{article} {phrase}" if article else phrase).replace("{finding}", phrase)
        return text[0].upper() + text[1:]


FRAMES = tuple(Frame(family=family, **frame) for family, frames in _FILE["families"].items() for frame in frames)


def denial_of_both(other: str, subject: str) -> str:
    """With `subject` furthest from the "no"."""
    return str(_FILE["scope"].format(other=other, finding=subject))
