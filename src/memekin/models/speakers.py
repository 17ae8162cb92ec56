"""Telling a character's own lines from those that the model wrote for someone else."""

import re
from collections.abc import Collection

_OWN_ROLES = ("assistant", "{{char}}")
_OTHER_ROLES = ("user", "system", "human", "{{user}}")

# Every repeat is bounded, so that a failed match costs little however long the line is.
_LABEL = r"""
    [ \t]{0,8} (?:\#{1,4}[ ])? [*_]{0,3}
    (?: [\[<(【] (?P<bracketed>NAME) (?: [\]>)】] [*_]{0,3} (?:COLON|(?=\s|$)) | :[\]>] )
      | @?(?P<plain>NAME) [*_]{0,3} (?:[ ]?\([^()\n]{1,40}\))? [*_]{0,3} [ ]?COLON
      | (?<=\*\*)(?P<heading>NAME) \*\* [ \t]{0,8}$
    )
    (?:[*_]{1,3}(?=\s|$))? [ \t]{0,8}
""".replace("COLON", r"[:：](?![-)(/]|(?-i:[3DPp])\b)")  # Not a smiley or a URL.
_QUOTED = re.compile(r'["“].*["”]\s*')


def own_lines(text: str, speaker: str, others: Collection[str]) -> tuple[str, bool]:
    """What `speaker` says before anyone else does, without labels, and whether someone then did.

    Lines for others that come first are taken for an echo of the prompt, and skipped.
    """
    own = {name.lower() for name in (speaker.strip(), *_OWN_ROLES)}
    lowered = text.lower()
    everyone = {*own, *_OTHER_ROLES, *(name.strip().lower() for name in others)}
    present = sorted(name for name in everyone if name and name in lowered)
    if not present:
        return text, False
    names = "|".join(map(re.escape, present))
    label = re.compile(_LABEL.replace("NAME", names), re.IGNORECASE | re.VERBOSE)
    if strangers := [re.escape(name) for name in present if name not in own]:
        # A small model may run on into the next speaker's line without a line break.
        run_on = rf'(?<=[.!?…"”])[ ](?=(?:{"|".join(strangers)}): ["“])'
        text = re.sub(run_on, "\n", text, flags=re.IGNORECASE)
    return _first_speech(text.split("\n"), label, own)


def _first_speech(lines: list[str], label: re.Pattern[str], own: set[str]) -> tuple[str, bool]:
    kept: list[str] = []
    speaking, in_code = True, False
    for line in lines:
        found = None if in_code else label.match(line)
        if found:
            name = (found["bracketed"] or found["plain"] or found["heading"]).lower()
            line = line[found.end() :]
            if kept and (name not in own or name in _OWN_ROLES):
                return "\n".join(kept), True
            if name not in own:
                # A quoted line is complete, so what follows it is the answer to it.
                speaking = bool(_QUOTED.fullmatch(line))
                continue
            speaking = True
        in_code ^= line.count("```") % 2 == 1
        if speaking and (kept or line.strip()):
            kept.append(line)
    return "\n".join(kept), False
