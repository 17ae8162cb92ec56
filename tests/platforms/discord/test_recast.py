from dataclasses import replace


async def test_an_account_becomes_shared_and_single_again_while_connected(
    server, solo, host, heard, answer, bot, ana, general, doge, stonks
):
    asked = await heard(host, server.say(general, ana, "hi"))
    alone = len(solo.rates(asked.room))
    renamed = replace(stonks, name="Meme Man")
    solo.recast([doge, renamed])
    await solo.send(answer(asked, "up", renamed))
    typed = server.complete(general, ana, bot, "talk", "meme")
    assert await server.until(lambda: typed.choices) == ["stonks"]
    assert (solo.text_limit, len(solo.rates(asked.room))) == (1900, alone + 1)

    solo.recast([stonks])
    await solo.send(answer(asked, "alone", renamed))
    assert (solo.cast, solo.text_limit, bot.identifies) == ((stonks,), 2000, 1)
    assert [(s.speaker, s.text) for s in server.sent] == [("Meme Man", "up"), (None, "alone")]


async def test_parts_from_before_the_change_arrive_whole(
    server, solo, host, heard, answer, bot, ana, general, doge, stonks
):
    full, doge = "a" * solo.text_limit, replace(doge, picture=None)
    asked = [await heard(host, server.say(r, ana, "hi")) for r in (general, server.dm(ana, bot))]
    solo.recast([stonks])
    for message in asked:
        await solo.send(answer(message, full, doge, crowded=True))
    await solo.send(answer(asked[1], "bye", doge))

    assert [(sent.speaker, sent.text) for sent in server.sent] == [
        ("Doge", full),
        (None, full),
        (None, "**Doge:** bye"),
    ]
