import pytest

from memekin.runtime.summons import Summons

SUMMONS = Summons(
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
wojak is sad. doge, cheer him up"""

IN_PASSING = """\
doge is up 5% today
i bought doge
did you buy doge?
what do you think of doge?
do you like doge
are you holding doge?
doge to the moon
can you send me 100 doge?
do you accept doge?
did you try doge?
DOGE: $0.12 (+4%)
doge, shib and pepe are all down
i hold shib, pepe, doge
doge, the coin, is down again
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
