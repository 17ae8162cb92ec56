"""The console's pages in Chromium, each with an empty cache: until the content shows."""

import re
from contextlib import asynccontextmanager
from urllib.parse import quote

from benchmarks.everything.asking import AS_THE_CONSOLE, bare_server, client_for
from benchmarks.everything.cases import BULK, FLOOR_RUNS, Case, resolved, subject_of
from benchmarks.everything.inputs import character, person, room
from benchmarks.everything.words import RARE_WORD
from benchmarks.everything.world import Failed
from memekin.api.pages import FOLDER
from tests.support.browser import DESKTOP, FLAGS, find_browser

FLOOR = "a static page"
UNTIMED = {}
SHOWN = """pattern => {
    if (document.querySelector(".loading")) return false;
    const text = document.querySelector("main")?.innerText ?? "";
    if (new RegExp(pattern).test(text)) return performance.now();
    document.querySelector("[aria-label=Messages] .list:empty + .foot button")?.click();
}"""
"""A search that has found nothing yet is told to look further back."""


def offered():
    return {"login", *re.findall(r"(?m)^  (\w+): \{ title", (FOLDER / "pages.js").read_text())}


@asynccontextmanager
async def session(world):
    """The world gains a `browser`, and the `cookies` of a login."""
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        world.browser = await playwright.chromium.launch(executable_path=find_browser(), args=FLAGS)
        world.cookies = []
        async with bare_server(world) as bare:
            times = [await _seconds(world, str(bare.base_url), "hi") for _ in range(FLOOR_RUNS)]
        async with world.running(), client_for(world.url) as client:
            await client.post("/login", json={"token": world.key}, headers=AS_THE_CONSOLE)
            for name, value in client.cookies.items():
                world.cookies.append({"name": name, "value": value, "url": world.url})
            yield world, sorted(times)[FLOOR_RUNS // 2]


async def _seconds(world, url, shows):
    from playwright.async_api import TimeoutError

    async with await world.browser.new_context(viewport=DESKTOP) as context:
        await context.add_cookies([] if url.endswith("/login") else world.cookies)
        page = await context.new_page()
        await page.goto(url, wait_until="commit")
        try:
            shown = await page.wait_for_function(SHOWN, arg=shows, timeout=40_000)
        except TimeoutError:
            raise Failed(f"It lacks {shows!r}: {(await page.inner_text('body'))[:900]}") from None
        return await shown.json_value() / 1000


def page(name, rest="", *values, shows, **traits):
    """`rest` follows the page's name in the address, with the `values` in its blanks."""

    async def run(world, watch):
        given = (quote(value, safe="") for value in await resolved(values, world))
        path = "login" if name == "login" else f"#/{subject_of(name)}{rest.format(*given)}"
        with watch.running():
            seconds = await _seconds(world, f"{world.url}/{path}", await resolved(shows, world))
        watch.seconds = seconds

    return Case(name, run, **traits)


def first_name(world):
    return world.characters[0].title()


CASES = [
    page("login", shows="memekin login"),
    page("cast", shows=first_name, grows=True),
    page("editor", "/{}", character(), shows="Aliases|Other names|Bio|Who"),
    page("knowledge", shows="faq.md"),
    page("chat", "/{}", character(), shows="hello fren", grows=True),
    page("memory", shows="Club"),
    page("memory (a person)", "?person={}", person(), shows="I live in"),
    page("memory (a room)", "?room={}", room(), shows="ago"),
    page(
        "memory (a rare word)", "?q={}", RARE_WORD, shows=f" {RARE_WORD}", grows=True, excuse=BULK
    ),
    page("posts", shows="Approve", grows=True),
    page("communities", shows="Club", grows=True),
    page("communities (one)", "/{}", room(), shows="Club"),
    page("analytics", shows=r"Replies\s+[\d,]+", grows=True),
    page("traces", shows="Club"),
    page("bots", shows="bench_bot"),
    page("models", shows="stand-in"),
    page("keys", shows="benchmark"),
    page("docs", shows="/v1/chat"),
]
