"""OpenAI's chat interface."""

from fastapi import APIRouter

router = APIRouter(tags=["completions"])
