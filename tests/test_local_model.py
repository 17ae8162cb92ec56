"""No stand-ins: the real local model and the real embedder."""

import json
import random
from pathlib import Path

import pytest

from benchmarks.texts import member_line
from tests.support.stage import memekin


async def tell_doge(*lines, **model):
    Path("memekin.yaml").write_text(json.dumps({"model": {"name": "local", **model}}))
    code, out, error = await memekin("chat", "doge", "--user", "ana", stdin="\n".join(lines))
    assert code == 0, error
    return out.splitlines()


@pytest.mark.timeout(780)
async def test_doge_knows_the_cat_in_a_new_process_and_after_sixty_other_messages():
    rng = random.Random(1)
    await tell_doge("my cat is called Biscuit", temperature=0)
    # Short prompts and replies make the small talk several times quicker.
    small_talk = [member_line(rng) for _ in range(60)]
    assert (
        len(await tell_doge(*small_talk, prompt_tokens=500, reply_tokens=12, temperature=0)) == 60
    )
    (answer,) = await tell_doge("what is my cat called?", temperature=0)
    assert "biscuit" in answer.lower()
