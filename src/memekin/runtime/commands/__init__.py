"""What members can ask of Memekin itself. No command calls the model."""

from memekin.runtime.commands.desk import Commands
from memekin.runtime.commands.menu import MENU, Command, Request, Response, parse_command

__all__ = ["MENU", "Command", "Commands", "Request", "Response", "parse_command"]
