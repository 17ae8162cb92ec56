"""How the characters feel."""

from fastapi import APIRouter

router = APIRouter(tags=["moods"])
