"""Talking to a character or to the room."""

from fastapi import APIRouter

router = APIRouter(tags=["chat"])
