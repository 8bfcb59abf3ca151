"""The requests that a model gets, made from prompts.toml."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NewType

from ...files.packaged import packaged_toml
from ...text.observations import Status

Question = NewType("Question", str)  # a request's JSON, less the model's name

STATUSES = ("present", "absent", "uncertain", "unrelated")
ANSWER_OF = {"present": "yes", "absent": "no", "uncertain": "maybe"}

_PROMPTS = "labelers/llm/prompts.toml"
_TOKENS = 100  # for an answer, or for one observation less its quote


def prompt_digest() -> str:
    return "sha256:" + hashlib.sha256(json.dumps(packaged_toml(_PROMPTS)).encode()).hexdigest()


def observing(text: str, concepts: Sequence[str], sides: Sequence[str], sizes: Sequence[str]) -> Question:
    """Every status is on offer, also those that would be refused: a forced answer would prove nothing."""
    observation = _record(
        concept={"type": "string", "enum": list(dict.fromkeys(concepts))},
        quote={"type": "string"},
        status={"type": "string", "enum": STATUSES},
        side={"enum": [*sides, None]},
        size={"enum": [*sizes, None]},
    )
    count = len(concepts)
    schema = _record(observations={"type": "array", "items": observation, "minItems": count, "maxItems": count})
    return _question("observe", schema, count * (_TOKENS + len(text) // 3), text=text, findings="; ".join(concepts))


def confirming(text: str, phrase: str) -> Question:
    schema = _record(answer={"type": "string", "enum": list(ANSWER_OF.values())})
    return _question("confirm", schema, _TOKENS, text=text, finding=phrase)


def control(concept: str, status: Status) -> Question:
    """The second question, about a made-up text in which `concept` has this status."""
    return confirming(packaged_toml(_PROMPTS)["controls"][status].format(finding=concept), concept)


def probe() -> Question:
    """It only shows that the server takes such a request."""
    question = json.loads(observing("Made-up edema.", ["pulmonary edema"], [], []))
    return Question(json.dumps(question | {"max_tokens": 1}))


def _record(**fields: object) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _question(name: str, schema: dict[str, Any], tokens: int, **slots: str) -> Question:
    prompt = packaged_toml(_PROMPTS)[name]
    turns = [("system", prompt["system"])]
    for example in prompt["examples"]:
        turns += [("user", prompt["user"].format(**example)), ("assistant", example["reply"])]
    turns.append(("user", prompt["user"].format(**slots)))
    request = {
        "messages": [{"role": role, "content": content} for role, content in turns],
        "response_format": {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}},
        "temperature": 0,
        "seed": 0,
        "max_tokens": tokens,
    }
    return Question(json.dumps(request))
