"""An HTTP API that needs no key: /wiki shiba inu. WIKIPEDIA_API names another MediaWiki's."""

import os

from memekin.plugin import ActionError, action

API = "https://en.wikipedia.org/w/api.php"
BEST_MATCH = {"action": "query", "generator": "search", "gsrlimit": 1}
FIRST_LINES = {"prop": "extracts", "exintro": 1, "explaintext": 1, "exsentences": 2}
AS_JSON = {"format": "json", "formatversion": 2}


@action(
    command="wiki",
    repeatable=True,
    examples={"look up the Eiffel Tower": {"topic": "the Eiffel Tower"}},
)
async def look_up(topic: str) -> str:
    """Look something up on Wikipedia."""
    import httpx2  # here, so that a cast that never looks anything up starts no slower

    # As a parameter, a member's words cannot change the address or add to the query.
    query = BEST_MATCH | FIRST_LINES | AS_JSON | {"gsrsearch": topic[:300]}
    try:
        async with httpx2.AsyncClient(headers={"User-Agent": "Memekin"}, timeout=8) as client:
            response = await client.get(os.environ.get("WIKIPEDIA_API", API), params=query)
        pages = response.raise_for_status().json().get("query", {}).get("pages")
    except (httpx2.HTTPError, ValueError):
        raise ActionError("Wikipedia is not answering. Try again later.") from None
    if not pages:
        return "Wikipedia has nothing on that."
    return f"{pages[0]['title']}: {pages[0].get('extract', '')}"
