import ast
from pathlib import Path

import memekin.runtime
from memekin.analytics import reasons
from memekin.runtime.acting import errands
from memekin.runtime.calls import Grounds

TAKE_A_REASON = {"silent": 0, "Moot": 0, "_passed_over": 0, "Refusal": 0, "Impulse": 2}
GIVE_A_REASON = {"refusal", "_refusal"}


def wordings(node, scope, seen=()):
    """What an expression may say, with `doge` for whatever is filled in."""
    match node:
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values):
            yield "".join(
                each.value if isinstance(each, ast.Constant) else "doge" for each in values
            )
        case ast.IfExp(body=one, orelse=other):
            yield from (*wordings(one, scope, seen), *wordings(other, scope, seen))
        case ast.BinOp(left=start):
            yield from wordings(start, scope, seen)
        case ast.Name(id=name) if name not in seen:
            for value in values_of(name, scope):
                yield from wordings(value, scope, (*seen, name))


def values_of(name, scope):
    for node in ast.walk(scope):
        if isinstance(node, ast.Assign):
            sides = node.targets[0], node.value
            is_paired = all(isinstance(side, ast.Tuple) for side in sides)
            for target, value in zip(*(s.elts if is_paired else [s] for s in sides), strict=True):
                if getattr(target, "id", "") == name:
                    yield value


def reasons_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            given = [each.value for each in node.keywords if each.arg == "reason"]
            if name in TAKE_A_REASON:
                yield from wordings(node.args[TAKE_A_REASON[name]], tree)
            elif name == "Verdict":
                yield from wordings(given[0], tree)
        elif isinstance(node, ast.FunctionDef) and node.name in GIVE_A_REASON:
            for each in ast.walk(node):
                yield from wordings(each.value, tree) if isinstance(each, ast.Return) else ()


def test_no_reason_that_the_runtime_gives_is_counted_as_other():
    files = Path(memekin.runtime.__file__).parent.rglob("*.py")
    uncounted = ("amendments.py", "joining.py")  # edits, and emoji, which have a kind of their own
    texts = [path.read_text() for path in files if path.name not in uncounted]
    trees = [
        ast.parse(text) for text in texts if "Verdict" in text or "efusal" in text or "Imp" in text
    ]
    given = {reason for tree in trees for reason in reasons_in(tree)} | {*Grounds, errands.REASON}
    kinds = {
        reason: {reasons.kind_of_reply(reason), reasons.kind_of_silence(reason)} for reason in given
    }
    assert [reason for reason, kind in kinds.items() if kind == {"other"}] == []
    assert set().union(*kinds.values()) == {
        *reasons.REPLY_KINDS,
        *reasons.SILENCE_KINDS,
        reasons.ECHO,
    } - {reasons.EMOJI, reasons.FAILED, reasons.NOT_DELIVERED}


def test_free_text_never_becomes_a_kind():
    assert reasons.kind_of_silence("Ana's cat is ill") == "other"
    assert reasons.kind_of_reply("joined in: it is about Ana's cat") == "joined_in"
    assert reasons.kind_of_failure("The provider said: bad key") == "failed"
    assert reasons.kind_of_failure("not delivered: Missing Access") == "not_delivered"
