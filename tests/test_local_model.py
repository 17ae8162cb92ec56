"""No stand-ins: the default settings, the real local model and the real embedder."""

import random

import pytest

from benchmarks.texts import member_line
from tests.support.stage import memekin


@pytest.mark.timeout(780)
async def test_doge_knows_the_cat_in_a_new_process_and_after_sixty_other_messages():
    async def tell_doge(*lines):
        code, out, error = await memekin("chat", "doge", "--user", "ana", stdin="\n".join(lines))
        assert code == 0, error
        return out.splitlines()

    rng = random.Random(1)
    replies = await tell_doge("my cat is called Biscuit", *(member_line(rng) for _ in range(60)))
    assert len(replies) == 61
    (answer,) = await tell_doge("what is my cat called?")
    assert "biscuit" in answer.lower()
