"""What members can ask of Memekin itself. No command calls the model."""

from memekin.runtime.commands.desk import Commands
from memekin.runtime.commands.menu import Command, Handler, Request, Response, parse_command

__all__ = ["Command", "Commands", "Handler", "Request", "Response", "parse_command"]
