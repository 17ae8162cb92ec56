from pathlib import Path

import pytest
from playwright.async_api import expect

from memekin.testing.model import Failure
from tests.support.api import open_api
from tests.support.browser import KEEP_SOCKETS, MARKUP, PHONE, visit
from tests.support.characters import write_character
from tests.support.stage import write_settings


@pytest.fixture
async def api(model):
    write_character("doge")
    write_character("wojak")
    write_settings(model)
    async with open_api() as api:
        yield api


async def test_a_talk_is_streamed_explained_kept_and_traced(page, api, model):
    log, why = page.get_by_role("log"), page.get_by_role("complementary", name="Why")

    async def say(text):
        await page.get_by_role("textbox", name="Message").fill(text)
        await page.keyboard.press("Enter")

    await page.evaluate(KEEP_SOCKETS)
    await visit(page, "chat/doge")
    model.script(f"wow {MARKUP}", Failure(400, "out of treats"), "much Biscuit")
    await say(f"My cat is called Biscuit {MARKUP}")
    await expect(why).to_contain_text("A direct message")
    await expect(log.get_by_text(MARKUP)).to_have_count(2)
    await page.evaluate("sockets.at(-1).close()")
    await expect(page.get_by_text("The connection is lost")).to_be_visible()
    await page.get_by_role("button", name="Start afresh").click()
    await expect(log).to_contain_text("A fresh start")
    await say("What is my cat called?")
    await expect(log).to_contain_text("out of treats")

    model.hold()
    await page.get_by_role("button", name="Try again").click()
    await model.until(lambda: model.waiting)
    await page.reload()
    await expect(page.get_by_role("img", name="Doge is typing")).to_be_visible()
    model.release()
    await expect(log).to_contain_text("much Biscuit")
    await expect(why).to_contain_text(f"My cat is called Biscuit {MARKUP}")

    await page.get_by_role("button", name="Save as example").last.click()
    await page.get_by_role("button", name="Save", exact=True).click()
    await expect(page.get_by_text("Doge has a new example.")).to_be_visible()
    saved = Path("characters/doge.yaml").read_text()
    assert "What is my cat called?" in saved
    assert "much Biscuit" in saved

    await page.set_viewport_size(PHONE)
    await visit(page, "traces")
    await expect(page.get_by_role("listitem")).to_have_count(4)
    talker = await api.client("chat")
    await talker.post("/v1/chat", json={"text": f"wojak, {MARKUP}", "user": MARKUP})
    await page.get_by_role("button", name="Spoken to by name").click()
    await expect(page.get_by_role("dialog", name="Why").get_by_text(MARKUP)).to_have_count(2)
    assert await page.locator("main b, main img[src=x]").count() == 0
