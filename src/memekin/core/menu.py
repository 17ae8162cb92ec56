"""Memekin's own chat commands."""

from functools import partial

from memekin.core.platform import CommandSpec

_moderators = partial(CommandSpec, for_moderators=True)

MENU = (
    CommandSpec("talk", "Choose who answers you", "character"),
    CommandSpec("cast", "Meet the characters"),
    CommandSpec("mood", "See how the characters feel", "character"),
    CommandSpec("retry", "Get another answer to your last message"),
    CommandSpec("reset", "Start the conversation afresh"),
    CommandSpec("why", "Why the last message got a reply, or none", on_a_message="Why?"),
    CommandSpec("memory", "See what the characters know about you"),
    CommandSpec("correct", "Put something right, such as: I live in Oslo", "text"),
    CommandSpec("forget", "Erase what you said with these words in it, or: all", "text"),
    CommandSpec("export", "Get a copy of your data"),
    CommandSpec("optout", "Stop being remembered"),
    CommandSpec("optin", "Be remembered again"),
    CommandSpec("share", "Let your DMs be recalled when you talk in groups: on or off", "setting"),
    CommandSpec("link", "Join your accounts on different platforms", "code"),
    CommandSpec("unlink", "Part this account from your others"),
    CommandSpec("privacy", "What is kept, and who can hear it"),
    CommandSpec("whoami", "See your id"),
    CommandSpec("help", "How to talk to the characters"),
    _moderators("setup", "Choose this room's mode and cast", "settings"),
    _moderators("hush", "Quiet the cast: 30m, 2h, 1d or off, and maybe: server", "time"),
    _moderators("ignore", "Ignore a member: 30m, 2h, 1d or off", "time", names_a_member=True),
    _moderators("delete", "Delete and forget a reply", on_a_message="Delete and forget"),
    _moderators("purge", "Erase what a member taught here", "confirm", names_a_member=True),
    _moderators("schedule", "Post here regularly, such as: daily 09:00", "when"),
    _moderators("approve", "Send a draft", "draft", listed=False),
    _moderators("reject", "Drop a draft", "draft", listed=False),
    _moderators("edit", "Reword a draft", "draft", listed=False),
    _moderators("redo", "Have a draft written again", "draft", listed=False),
)
