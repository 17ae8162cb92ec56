"""Time zones, as owners write them."""

import re
import unicodedata
from functools import cache
from zoneinfo import ZoneInfo

from memekin.core.errors import InvalidValue
from memekin.core.text import closest
from memekin.schedule.english import plainly_typed

_REMEDY = "Name one such as `Europe/Berlin`"
_AREAS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
# The database's own `EST` has no summer time, which is not what people mean by it.
_ALSO_CALLED = {
    "UTC": "z gmt",
    "America/New_York": "et est edt eastern nyc boston washington miami",
    "America/Chicago": "ct cdt dallas houston",
    "America/Denver": "mt mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific sanfrancisco seattle",
    "Europe/London": "uk",
    "Europe/Berlin": "cest munich munchen hamburg frankfurt",
    "Europe/Athens": "eest",
    "Europe/Moscow": "msk",
    "Asia/Kolkata": "india delhi newdelhi mumbai bangalore bengaluru",
    "Asia/Shanghai": "china beijing 北京 中国",
    "Asia/Tokyo": "jst 日本",
    "Asia/Seoul": "kst",
    "Australia/Sydney": "aedt",
}
_AMBIGUOUS = {
    "cst": "`America/Chicago` or `Asia/Shanghai`",
    "mst": "`America/Denver` or `America/Phoenix`",
    "ist": "`Asia/Kolkata`, `Europe/Dublin` or `Asia/Jerusalem`",
    "bst": "`Europe/London` or `Asia/Dhaka`",
    "aest": "`Australia/Sydney` or `Australia/Brisbane`",
}
_CITY_LANGUAGES = ("es", "pt", "ru", "zh", "ja", "de", "fr")
_OFFSET = re.compile(r"(?:utc|gmt)?([+-]\d\d?)(?::?(\d\d))?", re.ASCII)


def zone_named(name: str) -> ZoneInfo:
    """By its name in any case, its city, or its whole hours from UTC. Raises `InvalidValue`."""
    folded = _folded(name[:100])
    if offset := _OFFSET.fullmatch(folded):
        hours = int(offset[1])
        if int(offset[2] or 0) or not -12 <= hours <= 14:
            remedy = "Name the place instead, such as `Asia/Kolkata`"
            raise InvalidValue("is not a whole number of hours from UTC-12 to UTC+14", remedy)
        return ZoneInfo(f"Etc/GMT{-hours:+}" if hours else "UTC")  # POSIX turns the sign round
    if choices := _AMBIGUOUS.get(folded):
        raise InvalidValue("may mean more than one time zone", f"Name the place, such as {choices}")
    names = _names()
    if key := names.get(folded) or names.get(folded.removesuffix("time")):
        return ZoneInfo(key)
    if key := _translated_names().get(folded):
        return ZoneInfo(key)
    city = folded.rpartition("/")[2]
    near = city if city in names else closest(folded, names, cutoff=0.8)
    hint = f" (did you mean `{names[near]}`?)" if near and len(city) > 3 else ""
    raise InvalidValue(f"is not a time zone{hint}", _REMEDY)


def zone_in_words(key: str) -> str:
    offset = re.fullmatch(r"Etc/GMT([+-]\d+)", key)
    return f"UTC{-int(offset[1]):+}" if offset else key


def _folded(name: str) -> str:
    name = unicodedata.normalize("NFKD", plainly_typed(name)).casefold().replace("\\", "/")
    return re.sub(r"[\s_\u0300-\u036f]", "", name)


@cache
def _names() -> dict[str, str]:
    """From tzdata's own list: `zoneinfo.available_timezones` opens every zone's file."""
    from importlib.resources import files

    keys = [
        key for key in files("tzdata").joinpath("zones").read_text().split() if key != "Factory"
    ]
    places = sorted(key for key in keys if key.partition("/")[0] in _AREAS)
    return (
        {_folded(key): key for key in keys}
        | {_folded(key.rpartition("/")[2]): key for key in places}
        | {name: key for key, names in _ALSO_CALLED.items() for name in names.split()}
    )


@cache
def _translated_names() -> dict[str, str]:
    """The zones' cities as the Unicode CLDR spells them, such as `Москва` and `Nueva York`."""
    from babel import Locale

    keys = set(_names().values())
    return {
        _folded(zone["city"]): key
        for language in _CITY_LANGUAGES
        for key, zone in Locale(language).time_zones.items()
        if key in keys and zone.get("city")
    }
