import json

from memekin.api.routes import candidates
from tests.support.api import code_of
from tests.support.cards import card, picture, png_card
from tests.support.communities import with_bots
from tests.support.studio import on_disk, put

WRITTEN = {"bio": ["Boils."], "greeting": "Tea?", "dialogue": [{"user": "hi", "reply": "hiss"}]}


async def test_a_meme_is_named_and_tried_before_it_joins(api, admin, model):
    await put(admin, "jam", "name: Jam\naliases: [kettle]\n")
    meme, before = {"file": ("IMG_2041.png", picture())}, on_disk()
    assert code_of(await admin.post("/v1/candidates", files=meme)) == (400, "needs_name")
    assert not model.requests

    model.script(json.dumps(WRITTEN), "I whistle")
    fields = {"name": "Kettle", "about": "An urn's cousin."}
    made = (await admin.post("/v1/candidates", files=meme, data=fields)).json()
    path = f"/v1/candidates/{made['handle']}"
    assert (made["greeting"], made["examples"][0]) == ("Tea?", {"message": "hi", "reply": "hiss"})
    assert made["clashes"][0].startswith("Jam answers to `Kettle`")
    assert (await admin.get(made["picture"])).headers["Content-Type"] == "image/jpeg"
    reply = await admin.post(f"{path}/preview", json={"message": "what do you do?"})
    assert (reply.json()["text"], "Boils." in model.requests[-1].text) == ("I whistle", True)
    assert (on_disk(), [*api.cast]) == (before, ["jam", "toast"])
    assert (await admin.get("/v1/candidates")).json()["data"] == [made]

    assert (await admin.post(f"{path}/accept")).json()["id"] == "kettle"
    assert api.cast["kettle"].picture.is_file()
    assert api.cast["kettle"].actions == ("remind_me", "make_meme", "react")
    assert (await admin.post(f"{path}/accept")).status_code == 404


async def test_a_card_waits_too_and_leaves_nothing_if_discarded(api, admin, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_WAITING", 1)
    files, before = {"file": ("../mira.png", png_card(card()))}, on_disk()
    taken = await admin.post("/v1/candidates", files=files, data={"name": "Jam"})
    assert code_of(taken) == (409, "exists")
    made = (await admin.post("/v1/candidates", files=files)).json()
    assert code_of(await admin.post("/v1/candidates", files=files)) == (409, "too_many")
    tied = await api.client("admin", characters=["jam"])
    assert (await tied.post(f"/v1/candidates/{made['handle']}/accept")).status_code == 403
    assert (await admin.delete(f"/v1/candidates/{made['handle']}")).status_code == 204
    assert (made["name"], on_disk()) == ("Mira", before)


async def test_the_bots_that_a_character_would_join_or_leave_silent_are_told(model):
    async with with_bots(model, characters=["doge"]) as api:
        admin = await api.client("admin")
        made = await admin.post("/v1/candidates", files={"file": ("m.png", png_card(card()))})
        assert [each["platform"] for each in made.json()["accounts"]] == ["telegram"]
        accounts = (await admin.get("/v1/characters/doge")).json()["accounts"]
        assert {it["platform"]: it["only"] for it in accounts} == {
            "discord": True,
            "telegram": False,
        }
