import asyncio
import re
from datetime import timedelta

import pytest
from playwright.async_api import expect

from memekin.api import dependencies
from memekin.api.memory import admin
from memekin.core.messages import Person, RoomDetails
from memekin.memory.turns import TURNS
from memekin.rehearsal.stage import ROOM, Stage
from memekin.runtime.privacy import forgetting
from memekin.runtime.records.room_settings import Mute
from tests.support.browser import MARKUP, visit
from tests.support.exhibits import said


async def test_the_owner_finds_a_person_walks_the_graph_corrects_and_forgets(api, page):
    for text in ("I live in Porto", "my sister is called Maya. Maya works at the zoo", MARKUP):
        await said(api.app, f"Ana{MARKUP}", text, speaker_id="telegram:1")
    await visit(page, "memory")
    await page.get_by_role("searchbox").fill("bold")
    await page.keyboard.press("Enter")
    messages = page.get_by_role("region", name="Messages")
    await expect(messages.get_by_text(MARKUP, exact=True)).to_be_visible()
    await page.reload()
    await expect(page.get_by_role("searchbox")).to_have_value("bold")
    await page.get_by_role("region", name="People").get_by_role("link").click()

    graph = page.get_by_role("region", name="Fact graph")
    await graph.get_by_role("button").first.focus()
    for key in ("ArrowDown", "Enter", "ArrowDown"):
        await page.keyboard.press(key)
    await expect(graph.get_by_role("button", name="Maya", exact=True)).to_be_visible()
    await expect(graph.get_by_role("button", name="Maya works at the zoo")).to_be_focused()
    assert await page.locator("main img, main b").count() == 0

    dialog = page.get_by_role("dialog")
    await page.get_by_role("button", name="Correct: I live in Porto").click()
    await dialog.get_by_label("What is true").fill("I live in Oslo")
    await page.keyboard.press("Enter")
    await expect(messages).to_contain_text("Corrected by an admin")
    await expect(page.get_by_role("main")).not_to_contain_text("Porto")

    await page.get_by_role("button", name="Forget: I live in Oslo").click()
    await expect(dialog).to_contain_text("The fact that goes: I live in Oslo")
    await dialog.get_by_role("button", name="Cancel").click()
    assert len(await api.app.store.all(TURNS)) == 3
    await page.get_by_role("button", name="Correct: Maya works at the zoo").click()
    await expect(dialog).to_contain_text("What stays: my sister is called Maya")
    await dialog.get_by_label("What is true").fill("I live in Rome")
    await page.keyboard.press("Enter")
    await expect(dialog.get_by_role("blockquote").filter(has_text="Oslo")).to_be_visible()
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="Forget this person").click()
    await dialog.get_by_role("button", name="Forget").click()
    await expect(page.get_by_text("No people yet")).to_be_visible()
    assert await api.app.store.all(TURNS) == []


async def test_the_owner_finds_why_a_member_was_ignored_and_back_keeps_the_filters(api, page):
    stage, details = Stage(api.app, api.app.clock), RoomDetails(MARKUP, "", "Heron Club")
    mute = Mute(api.app.clock.now() + timedelta(hours=1), api.app.clock.tick())
    for name in ("Ana", "Ben"):
        await api.app.room_settings.ignore(ROOM, f"stage:{name}", mute)
        await stage.say(Person(f"stage:{name}", name), "wojak, hello", room_details=details)
    await visit(page, "traces")
    rows, person = page.locator(".traces li"), page.get_by_role("combobox", name="Person")
    await expect(rows).to_have_count(2)
    await person.fill("ana")
    await page.keyboard.press("Enter")
    await expect(rows).to_have_count(1)
    await expect(rows).to_contain_text(f"Ana in Heron Club / {MARKUP}")
    await page.get_by_role("button", name="Replies").click()
    await expect(page.get_by_text("Nothing like that")).to_be_visible()
    await page.go_back()
    await expect(rows).to_contain_text("Wojak")
    await expect(person).to_have_value("Ana")


@pytest.mark.parametrize("waited_seconds", [0.01, 60], ids=["answered early", "answered last"])
async def test_a_long_erasing_shows_how_far_it_has_come(api, page, monkeypatch, waited_seconds):
    for text in ("I keep bees", "my roof leaks"):
        await said(api.app, "Ana", text, speaker_id="telegram:1")
    may_end = asyncio.Event()
    monkeypatch.setattr(admin, "WAITED_SECONDS", waited_seconds)
    monkeypatch.setattr(forgetting, "tidy", lambda *_: may_end.wait())
    await visit(page, "memory?person=telegram:1")
    await page.get_by_role("button", name="Forget this person").click()
    await page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    await expect(page.get_by_role("dialog")).to_contain_text("erased so far: 2")
    may_end.set()
    await expect(page.get_by_text("No people yet")).to_be_visible()


async def test_a_long_search_shows_how_far_back_it_has_looked(api, page, monkeypatch):
    for text in ("I play the xylophone", *(f"line {number}" for number in range(30))):
        await said(api.app, "Ana", text)
    monkeypatch.setattr(dependencies, "MOST_SCANNED", 1)
    await visit(page, "memory?q=xylophone")
    messages = page.get_by_role("region", name="Messages")
    further = messages.get_by_role("button", name="Look further back")
    await expect(further).to_be_visible()
    await expect(messages).to_contain_text(
        re.compile(f"Looked back to .*{api.app.clock.now().year}")
    )
    await further.click()
    await expect(messages).to_contain_text("I play the xylophone")
    await expect(messages).not_to_contain_text("Looked back")
