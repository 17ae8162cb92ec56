"""The controls for stickers, GIFs and a server's own emoji."""

from collections.abc import Sequence

from memekin.testing.discord import payloads
from memekin.testing.discord.api import RestApi
from memekin.testing.discord.sessions import Intent
from memekin.testing.discord.world import Emoji, Guild, Json, Role

_PNG, _LOTTIE = 1, 3


class Media(RestApi):
    guild: Guild

    def sticker(self, name: str, picture: bytes | None) -> Json:
        """The fields for `say` that make a sticker. Without a picture, it is a Lottie one."""
        sticker_id = self._state.new_id()
        if picture is not None:
            self._state.cdn.put(f"/stickers/{sticker_id}.png", picture)
        kind = _LOTTIE if picture is None else _PNG
        return {"sticker_items": [{"id": str(sticker_id), "name": name, "format_type": kind}]}

    def gif(self, still: bytes, link: str = "https://tenor.com/view/wow-gif-1") -> Json:
        """The fields for `say` or `touch` that preview a link to a GIF site."""
        return self.preview(still, link, "gifv")

    def preview(self, picture: bytes, link: str, kind: str = "image") -> Json:
        """The same for a link to a picture, or with `article` to a page."""
        copy = self._state.cdn.put(f"/external/{self._state.new_id()}/still.png", picture)
        thumbnail = {"url": link, "proxy_url": copy}
        return {"embeds": [{"type": kind, "url": link, "thumbnail": thumbnail}]}

    def add_emoji(
        self,
        name: str,
        picture: bytes = b"",
        *,
        guild: Guild | None = None,
        animated: bool = False,
        roles: Sequence[Role] = (),
    ) -> Emoji:
        """A server's emoji, for `roles` alone if any are given. Its `tag` goes in a text."""
        emoji = Emoji(self._state.new_id(), name, guild or self.guild, animated, tuple(roles))
        self._state.cdn.put(f"/emojis/{emoji.id}.png", picture)
        emoji.guild.emojis.append(emoji)
        self._tell_of_emojis(emoji.guild)
        return emoji

    def remove_emoji(self, emoji: Emoji) -> None:
        emoji.guild.emojis.remove(emoji)
        self._tell_of_emojis(emoji.guild)

    def _tell_of_emojis(self, guild: Guild) -> None:
        listed = {"emojis": payloads.emojis(guild)}
        self._state.tell(guild, "GUILD_EMOJIS_UPDATE", listed, Intent.EXPRESSIONS)
