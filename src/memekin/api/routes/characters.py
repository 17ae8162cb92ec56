"""The cast and its files."""

from fastapi import APIRouter

router = APIRouter(tags=["characters"])
