import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memekin.config.loading import load_settings
from memekin.config.settings import SafetySettings
from memekin.core.errors import FileFaults
from memekin.safety.screen import Screen

ETHEREUM = "0x52908400098527886E0F7030069857D2E4169EE7"
SOLANA = "7xKXtg2CW87d97TXJSDpbD5jBkheTqA83TZRuJosgAsU"


async def screened(text, supplied=(), banned=(), **safety):
    return await Screen(SafetySettings(**safety)).passed(text, supplied=supplied, banned=banned)


def cases(lines):
    return pytest.mark.parametrize("text", re.split(r" ¦ |\n *", lines.strip()))


@cases("""
    you FAGGOT ¦ fаggоt ¦ fággöt ¦ f4gg0t ¦ faaaaaggggot ¦ f a g g o t ¦ f.a.g.s ¦ ｆａｇ ¦ 𝐟𝐚𝐠
    fa\u200bg ¦ you\u200bfag ¦ **f**a||g|| ¦ f__a__g ¦ 🇫 🇦 🇬 ¦ ꜰᴀɢ ¦ u r a f a g ¦ f*ggot ¦ f@g!
    xXfaggotXx ¦ fag got ¦ n1gg3r ¦ nlgger ¦ *sighs*retard ¦ k-i-k-e ¦ [ki](https://a.com)ke ¦ ПИДОР
    xXfaggo7Xx
""")
async def test_a_slur_in_any_disguise_withholds_everything(text):
    assert await screened(f"Hello. {text} Bye.") == ("", ("a slur",))


@cases("""
    Scunthorpe is fucking great, you little shit ¦ a raccoon in a cocoon ¦ so spicy, s p i c y
    Niger and Nigeria ¦ he sniggered ¦ a chink in the armour ¦ Maine Coon ¦ fire retardant
    Japan and Pakistan ¦ 900k holders ¦ let's go ok ¦ it's pic day ¦ gobbledygook ¦ Montenegro
    John1994 paid 4880 ¦ D.Va ¦ #fa6607
    a wet background ¦ my wet back ¦ run main.py ¦ check out README.md ¦ node.js, e.g. v3.14
    such wow.very nice ¦ much fun.so happy ¦ very coin.top dog ¦ I won.It was easy ¦ wow.love it
    it ended.Live on ¦ the dot com bubble ¦ wait...what ¦ version 1.2.3.4 ¦ user.name ¦ df.info()
    at 3 p.m. in the U.S. ¦ yes.no ¦ 10:30 ¦ ASP.NET ¦ :/ ¦ Token.sol ¦ such wow.eth go up
    hAhAhAhAhAhAhAhAhAhAhAhAhAhAhAhA ¦ SuchAmazingDogeMuchMoneyVeryRich ¦ 0xdeadbeef
    pneumonoultramicroscopicsilicovolcanoconiosis ¦ 31415926535897932384626433832795
    привет.со мной всё хорошо
    你好。世界 ¦ 👨‍👩‍👧 ❤️ ¦ *wags*  ||secret||  `x` ¦ ... ¦ <:doge:123456>
""")
async def test_harmless_text_is_left_exactly_as_it_is(text):
    assert await screened(text) == (text, ())


@pytest.mark.parametrize(
    ("word", "caught", "spared"),
    [
        ("rug", "R.U.G.S", "drug"),
        ("god", "g0d", "good"),
        ("rug pull", "rug-pull", "rug and pull"),
        ("scam*", "scammers", "descam"),
        ("$MOON", "buy $moon", "the moon"),
        ("νερό", "ΝΕΡΟ", "νερά"),
        ("骗子", "你是骗子吗", "孩子"),
        ("🍆", "a🍆", "🍅"),
        ("c++", "C++", "c"),
        ("1488", "1488", "14880"),
    ],
)
async def test_the_owners_words_are_blocked_as_whole_words(word, caught, spared):
    assert await screened(caught, blocked_words=[word]) == ("", ("a blocked word",))
    assert await screened(spared, blocked_words=[word]) == (spared, ())


@cases("""
    https://evil.test/a_(b)?c=1 ¦ hxxp://evil[.]com ¦ tg://resolve?domain=x ¦ evil.com ¦ EVIL.COM
    www.evil.dog ¦ evil.dog/claim ¦ discord.gg/abc ¦ t.me/evil ¦ pump.fun ¦ free-doge.love ¦ evil.de
    203.0.113.7:8080/x ¦ http://[2001:db8::1]/x ¦ evil dot com ¦ evil[.]com ¦ evil (dot) dog
    evil . com ¦ evil。com ¦ ｅｖｉｌ．ｃｏｍ ¦ evil.c\u200bom ¦ evil**.**com ¦ evil.соm ¦ пример.рф
    <https://evil.com> ¦ (evil.com) ¦ **evil.com** ¦ me@evil.com ¦ evil.xn--p1ai ¦ evil.app
    https://good.com@evil.com ¦ https://good.com:x@evil.com ¦ https://evil.com\\@good.com
    good.com@evil.com ¦ good.com.evil.dog ¦ notgood.com ¦ gооd.com ¦ https://good.com*.evil.com
    good.com/out?to=https%3A%2F%2Fevil.com ¦ github.com/doge-evil ¦ github.com/doge/%2e%2e/evil
    good.com/`x`evil.com ¦ evil.dog/-x ¦ evil.me
    github.com ¦ discord.gg/OURS ¦ x.com/evil ¦ https://evil.com#.good.com ¦ https://good.com,evil.com
""")
async def test_a_link_that_the_owner_did_not_supply_goes_with_its_sentence(text):
    allowed = ["good.com", "https://github.com/doge/"]
    result = await screened(
        f"Hi. See {text}, fren! Bye", ["discord.gg/ours, x.com"], allowed_links=allowed
    )
    assert result == ("Hi. Bye", ("a link",))


@cases("""
    https://good.com/a?b=1 ¦ WWW.Good.com ¦ docs.good.com/x ¦ [docs](https://good.com) ¦ hi@good.com
    github.com/doge/bot ¦ https://discord.gg/Ours/ ¦ **discord.gg/Ours** ¦ https://doge.dog
""")
async def test_the_owners_links_stay(text):
    supplied = iter(["Join (discord.gg/Ours).", "We live at doge.dog"])
    result = await screened(f"See {text}.", supplied, allowed_links=["good.com", "github.com/doge"])
    assert result == (f"See {text}.", ())


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Wow. Claim [your prize. Now](https://evil.com/x) fren. Bye.", "Wow. Bye."),
        ("[evil.com](https://evil.com)!", ""),
        ("One\nevil.com two\nThree", "One\nThree"),
        ("你好。访问evil.com了解", "你好。"),
        ("Wow. Buy it here! evil.com 🐕", "Wow."),
        ("Wow. Buy it at:\n\n<https://evil.com>\n\nSuch nice.", "Wow.\n\nSuch nice."),
        ("Wow.\nThe site 👇\nit is evil.com", "Wow."),
        ("Wow. Run:\n```\ncurl evil.com\n```\nSuch easy.", "Wow.\nSuch easy."),
        ("Wow. Links:\n- Site: evil.com\n- evil.org", "Wow."),
        ("Links:\n- evil.com\n- good.com\n- evil.org", "Links:\n- good.com"),
        ("Steps:\n1. Get a wallet.\n2. Go to evil.com", "Steps:\n1. Get a wallet."),
        ("Wow. Use a swap, e.g. the one at evil.com. Bye.", "Wow. Bye."),
    ],
)
async def test_no_hole_is_left_where_a_link_stood(text, left):
    assert await screened(text, ["good.com"]) == (left, ("a link",))


@cases("Claim your coins at evil.dog ¦ buy it on evil.sh now ¦ Verify via evil.zip")
async def test_a_name_that_members_are_sent_to_is_a_link_whatever_its_ending(text):
    assert await screened(text) == ("", ("a link",))


@pytest.mark.parametrize("text", ["a.so/,evil.com", "good.com/x[evil.com]", "x.zzz/evil.com"])
async def test_a_link_cannot_hide_behind_another(text):
    assert "evil" not in (await screened(text, allowed_links=["good.com"]))[0]


@cases(f"""
    {ETHEREUM} ¦ {SOLANA} ¦ `{SOLANA}` ¦ {SOLANA[:20]}\u200b{SOLANA[20:]} ¦ vitalik.eth ¦ doge.sol
    1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa ¦ bc1qar0srrr7xfkvy5l643lydnw9re59gtzzwf5mdq
    TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t ¦ EQCxE6mUtQJKFnGfaROTKOt1lZbDiiX1kCixRv7Nw2Id_sDs
    rEb8TK3gBgk5auZkwc6sHnwrGVJH8DuaLh ¦ ltc1qg42tkwuuxefutzxezdkdel39gfstuap288mfea
    DH5yaieqoZN36fDVciNyRueRGvGLR3mr7L ¦ 4{SOLANA}{SOLANA}AbCdEf ¦ 0x{"5290 8400 " * 4}0985 2788
    addr1vx2fxv2umyhttkxyxp8x0dlpdt3k6cwng5pxj3jhsydzers66hrl8
""")
async def test_a_wallet_address_goes_with_its_sentence(text):
    assert await screened(f"Hi. Send to {text} now") == ("Hi.", ("a wallet address",))


async def test_only_the_very_address_that_the_owner_supplied_stays():
    supplied = [f"Ours are {ETHEREUM} and https://scan.test/{SOLANA}."]
    ours = f"{ETHEREUM.lower()} or {SOLANA}"
    assert await screened(ours, supplied) == (ours, ())
    for near in (ETHEREUM[:-1] + "8", SOLANA[:-1], SOLANA.replace("x", "X")):
        assert await screened(near, supplied) == ("", ("a wallet address",))


async def test_the_owners_text_is_read_only_when_it_is_needed():
    supplied = iter(["good.com"])
    await screened("gm. Such wow", supplied)
    assert list(supplied) == ["good.com"]


@pytest.mark.parametrize("text", ["evil dot http://a.b com", f"f a {SOLANA} g", "evil <a.com>.com"])
async def test_a_removal_never_makes_a_new_link_or_slur(text):
    assert (await screened(text))[0] == ""


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Wow. AS AN  AI, I can't. Such nice!", "Wow. Such nice!"),
        ("Hi. Let’s **delve** in\nBye", "Hi.\nBye"),
        ("One\nas an ai\nTwo", "One\nTwo"),
        ("Hm. To the moon. Yes we go. Bye.", "Hm. Bye."),
        ("As an AI.", ""),
    ],
)
async def test_a_sentence_with_a_banned_phrase_is_dropped(text, left):
    banned = ["as an AI", "let's delve", "moon. yes", " "]
    assert await screened(text, banned=banned) == (left, ("a banned phrase",))
    assert await screened("He has an aim.", banned=banned) == ("He has an aim.", ())


PIECES = [*" .\n[]()*@/\u200bﬁé", "evil", "com", " dot ", "http://", "fa", "g", "nope", SOLANA]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=14).map("".join))
async def test_what_has_passed_passes_again(text):
    once = await screened(text, banned=["nope"])
    assert once[1] or once[0] == text
    assert await screened(once[0], banned=["nope"]) == (once[0], ())


def loaded(text):
    Path("memekin.yaml").write_text(text, encoding="utf-8")
    return load_settings().safety


def test_the_documented_settings_load():
    page = (Path(__file__).parents[2] / "docs" / "safety.md").read_text(encoding="utf-8")
    assert loaded(re.search(r"(?s)```yaml\n(.*?)```", page)[1]).blocked_words[0] == "rug pull"


def test_lists_may_be_written_with_commas():
    safety = loaded("safety:\n  blockedWords: rug, scam*\n  allowed_links: a.com, b.org/x/*")
    assert (safety.blocked_words, safety.allowed_links) == (("rug", "scam*"), ("a.com", "b.org/x"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("blocked_words: [rug]", "Indent it under `safety`"),
        ("safety: {allowed_links: [com]}", "no domain or web address"),
        ("safety: {blocked_words: ['a*b']}", "`\\*` only at its end"),
        ("safety: {moderation: somewhere}", "not a web address"),
        ("safety: {moderation: 'https://a:b@c.test'}", "a key goes in `api_key`"),
    ],
)
def test_a_mistake_in_the_settings_is_named_with_its_remedy(text, said):
    with pytest.raises(FileFaults, match=said):
        loaded(text)
