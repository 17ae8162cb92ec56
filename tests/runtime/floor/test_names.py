import json
from importlib.resources import files

import numpy as np
import pytest
import yaml

from benchmarks.calls import DATA, MATCHER, lines_of, read
from memekin.characters.cast import bundled_folder
from memekin.memory.vectors import Vectorizer
from memekin.models import LocalEmbedder
from memekin.runtime.floor.names import NameMatcher
from memekin.runtime.floor.open_rooms import stands_alone

HEAD = json.loads(files("memekin.runtime.phrasing").joinpath("classifier.json").read_bytes())
SUMMONS = NameMatcher(
    {"Doge": "doge", "shibe": "doge", "Wojak": "wojak", "Fine Dog": "fine", "柴犬": "shiba"}
)

SPOKEN_TO = """\
doge, hi
Doge: thoughts?
DOGE!
doge
doge?? 👀
@doge nice hat
ok doge, nice hat
**Doge**, nice hat
🔥 doge, look
hey doge
heyyy doge is this real?
good morning doge ☀️
thanks doge that helped
doge roll a d20
doge react with fire
doge hi
doge wen moon
doge wtf
doge shut up
doge good bot
doge is the site down?
wen lambo doge
good bot doge
bad bot doge lol
ur so dumb doge
you're an idiot doge
you are amazing doge
why are you so slow doge?
you suck doge
shut up doge
love you doge
lol doge
well done doge
tell me a joke doge
what time is it doge?
doge what do you think
doge what’s up
doge are you there
doge can you help
doge tell me a joke
doge i got the job
doge my cat is sick
doge is it going to rain
that was a long day. doge, say something nice
what do you think, doge?
nice hat, doge
how are you doge?
how are you doing doge
can i talk to doge
shibe, hi
doge write a poem
doge do a flip
what do you think doge?
doge, you and me are a team
doge, wojak is sad again
doge, what do you think of wojak?
wojak is sad. doge, cheer him up
doge, the site is down, what do I do?
doge, an admin DMed me, is that legit?
doge, an admin DMed me, said i won a prize
doge, the site is down, has been for hours
doge, the site crashed, was fine an hour ago
doge, the site's down, needs fixing
doge, the bot broke, keeps sending errors
doge, the site, is it down
doge, a question, when is the launch
doge, the airdrop, any news
doge, a guy in my DMs, says he is support
doge, the thing is, nobody answers
doge, the more i read, the less i get it
doge, yes or no?
doge, tea or coffee
doge, btc or eth?
doge, go and get it
doge, me and my friend got scammed
doge, sam and i got scammed
doge, wojak and i had a fight
doge, mom and dad are fighting again
doge, discord and telegram are both down
doge, sorry, but the link is dead
doge, well, and then what
doge, the airdrop page, looks fake to me
doge, the bot froze, keeps spinning
doge, the dev left, sucks
doge, the token page, shows an error
doge, mods and admins are all asleep
doge; the site is down
doge can someone help me
the site is down, doge, what do I do?
hey guys, doge, is the link legit?
sorry doge, the link is dead, i tried twice"""

IN_PASSING = """\
doge is up 5% today
i bought doge
did you buy doge?
what do you think of doge?
do you like doge
are you holding doge?
doge to the moon
you are buying doge
you're so into doge
are you long doge?
you are a doge
i love doge
lol doge is down again
good boy doge memes are back
give me some doge
what is doge?
can you send me 100 doge?
do you accept doge?
did you try doge?
DOGE: $0.12 (+4%)
doge, shib and pepe are all down
i hold shib, pepe, doge
i hold shib, doge, pepe and what else?
doge, the coin, is down again
doge, a meme coin, was created in 2013
doge, the original meme coin, rose 5.2% today
doge, the shiba from japan, just turned 18
doge, shib, pepe and bonk are down
doge, $wif and $bonk pumped
doge, cheems and walter are my favourite memes
doge, wojak and chad walk into a bar
doge's face is the best
dogecoin, anyone?
$doge!
#doge
hey doge is up again
the doge meme is old
my dog looks like doge
he said "doge, hi" and nothing happened
> doge, hi
type `doge, hi` to try it
https://example.com/doge
doge.png
doge can go higher
doge will moon
doge and wojak are the best memes
@everyone meeting at 5
this is fine"""


@pytest.mark.parametrize("text", SPOKEN_TO.splitlines())
def test_speaking_to_a_name_summons_it(text):
    assert SUMMONS.addressed(text) == ["doge"]


@pytest.mark.parametrize("text", IN_PASSING.splitlines())
def test_a_name_in_passing_summons_nobody(text):
    assert SUMMONS.addressed(text) == []


@pytest.mark.parametrize(
    ("text", "character"),
    [("fine  dog, hi", "fine"), ("柴犬，你好", "shiba"), ("wojak and doge, hi", "wojak")],
)
def test_names_of_any_shape_work_and_the_first_one_wins(text, character):
    assert SUMMONS.addressed(text)[0] == character


ABROAD = NameMatcher(
    dict.fromkeys(
        ["wolf", "doge", "волк", "вовк", "狼哥", "狼", "ドージ", "도지", "Pepé", "ёж"], "wolf"
    )
)
CALLED_ABROAD = """\
oye wolf qué opinas|e aí wolf, tudo bem?|привет волк
狼哥你好|ドージさん、元気？|doge你好
dogeさん|¡Hola WOLF!|¿wolf estás ahí?
gracias wolf|obrigado wolf|спасибо волк
谢谢狼哥|wolf cuéntame un chiste|ВОЛК как дела
вовче, привіт|ｄｏｇｅ，你好|ﾄﾞｰｼﾞさん
どーじおはよう|doge야 뭐해|도지님 안녕하세요
hi狼哥|doge-san, hi|hey dogeee
salut pepe|привет еж|danke wolf
wolf wie geht's|merci wolf|كيف حالك يا doge
doge، كيف حالك؟|wolf, el precio subió|狼哥，网站打不开了
doge, btc o eth?|你好@doge|wolf wen moon"""
PASSING_ABROAD = """\
ayer vi un wolf en el bosque|el precio de doge subió|я купил doge
我买了doge|狼狗|我家的狼狗很凶
волки воют|doge ya subió|doge, shib y pepe bajaron
doge，shib和pepe都跌了|我有btc、eth、doge|ドージコイン買った
도지코인 샀어|ドージを買った|dogeが上がった
o doge caiu de novo|der wolf lebt im wald|j'ai acheté du doge
doge'yi sattım|他说「doge，你好」|он сказал «волк, привет»
¿qué opinas de doge?|gracias a doge gané dinero"""


@pytest.mark.parametrize("text", CALLED_ABROAD.replace("\n", "|").split("|"))
def test_a_call_is_heard_in_any_language(text):
    assert ABROAD.addressed(text) == ["wolf"]


@pytest.mark.parametrize("text", PASSING_ABROAD.replace("\n", "|").split("|"))
def test_a_name_in_passing_is_left_alone_in_any_language(text):
    assert ABROAD.addressed(text) == []


def test_most_held_back_lines_are_judged_rightly():
    languages = read(DATA / "held-back.txt")
    lines = [each for language in languages.items() for each in lines_of(*language)]
    right = sum(bool(MATCHER.addressed(line)) == is_a_call for line, is_a_call in lines)
    assert right > 0.8 * len(lines)


class Leaning:
    """An embedder for which every line means a call."""

    def __init__(self, name):
        self.name, self.asked = name, []

    async def embed(self, texts):
        self.asked += texts
        return np.array([HEAD["weights"] for _ in texts], np.float32)


@pytest.mark.parametrize(
    ("name", "is_loaded", "helps"),
    [
        (LocalEmbedder().name, True, True),
        (LocalEmbedder().name, False, False),
        ("other", True, False),
    ],
)
async def test_only_the_loaded_default_embedder_is_asked_and_only_in_doubt(
    clock, name, is_loaded, helps
):
    embedder = Leaning(name)
    vectors = Vectorizer(embedder, clock, is_local=True)
    if is_loaded:
        await vectors.plain("gm")
        embedder.asked.clear()
    for text in ("qué buen día hace", "i bought doge", "doge, hola"):
        assert await ABROAD.addressed_by_meaning(text, vectors) == ABROAD.addressed(text)
    assert (
        await ABROAD.addressed_by_meaning("wolf duerme poco hoy en la cueva", vectors)
        == ["wolf"] * helps
    )
    assert embedder.asked == ["Doge duerme poco hoy en la cueva"] * helps


def test_a_quoted_line_names_nobody():
    assert SUMMONS.named("> wojak is sad\nso is doge") == ["doge"]


@pytest.mark.parametrize(
    ("text", "character"),
    [
        ("привет доге", "doge"),
        ("ドージさん、元気？", "doge"),
        ("도지야 안녕", "doge"),
        ("вояк расскажи анекдот", "wojak"),
        ("谢谢斯通克斯", "stonks"),
        ("ラプターくんおはよう", "philosoraptor"),
        ("淡定狗你好", "thisisfine"),
        ("狗狗币涨了", None),
    ],
)
def test_the_bundled_cast_answers_in_other_scripts(text, character):
    cast = {path.stem: path.read_text("utf-8") for path in bundled_folder().glob("*.yaml")}
    names = {name: id_ for id_, file in cast.items() for name in yaml.safe_load(file)["aliases"]}
    assert NameMatcher(names).addressed(text) == ([character] if character else [])


def test_a_line_with_no_spaces_stands_alone_by_its_length():
    assert stands_alone("今天比特币的价格又涨了")
    assert not stands_alone("真的假的")
