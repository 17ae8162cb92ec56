"""What became of each step, in words that are safe to publish."""

import re
from dataclasses import dataclass
from enum import StrEnum

from memekin.platforms.common import ApiCall

_LONGEST_ERROR = 300
_ERROR_WORDS = frozenset(
    """
    a access account action admin administrator all allowed already an and animation another
    answer answers anonymous api app application archived are as asset at attachment attachments
    audio automatic automod avatar bad banned be because been before between big blocked body
    bot bots bounds but button buttons by can can't cannot caption channel channels chat chats
    choices closed code command commands component components conflict contain contains content
    conversation count create current custom data deactivated delete deleted description
    dimensions disabled dms do document documents does doesn't duplicated duration edit embed
    embeds emoji emojis empty end enough entities entity error exactly exceed exceeded execute
    exist expected expired external failed fewer field file files flag flags flood for forbidden
    form format forum found from gateway general group guild guilds has have history id
    identifier image in initiate inline input internal invalid is it item its keyboard kicked
    label large length less limit limited locked long malformed many markup maximum media member
    members mentions message messages metadata method missing mode moderation modified more
    much must mutual name need needed needs new no non nonce not number of offset old on one only
    option options or parameter parse peer per permission permissions photo photos poll polls
    privacy private process public question rate react reached reaction reactions read reference
    replied reply request requests required resource restricted retry rights save secs send sent
    server service should single size slow slowmode specified spam start supergroup support
    supported supporting system temporarily text than that the this thread threads to token too
    topic type unauthorized unavailable unknown unsupported upgraded upload url use used user
    username valid value voice was waveform webhook webhooks while with without write wrong
    """.split()  # noqa: SIM905 - as a list, each word would take a line
)


class StepOutcome(StrEnum):
    PASSED = "pass"
    FAILED = "FAIL"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class StepResult:
    step: str
    outcome: StepOutcome
    text: str = ""
    errors: tuple[str, ...] = ()
    """The platform's own, from `error_line`."""
    remedy: str = ""


class StepFailed(Exception):
    """Its text goes into the report, so it holds nothing that the platform said."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem)
        self.remedy = remedy


class StepSkipped(Exception):
    """Its text says why."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise StepFailed(problem)


def error_line(call: ApiCall) -> str:
    """A refusal, up to the first word that platforms' errors are not known to use.

    An error may repeat a member's name or words, which no pattern could tell from its own.
    """
    words = []
    for word in call.error[:_LONGEST_ERROR].split():
        if re.fullmatch(r"\(?[0-9]{1,4}[).,]?", word):
            words.append("N")
        elif _is_known(word):
            words.append(word)
        else:
            words.append("…")
            break
    is_a_code = isinstance(call.code, int) and 0 < call.code < 10**7
    code = f", code {call.code}" if is_a_code else ""
    return f"{call.request}: HTTP {call.status}{code}{': ' * bool(words)}{' '.join(words)}"


def _is_known(word: str) -> bool:
    """Also a name such as `TOPIC_CLOSED`, or a field such as `attachments.0.waveform:`."""
    parts = re.split(r"[-_.]", word.lower().strip('.,:;!()"'))
    return all(part in _ERROR_WORDS or re.fullmatch("[0-9]", part) for part in parts)
