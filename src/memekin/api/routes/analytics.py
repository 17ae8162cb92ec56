"""Counts by character, platform and day."""

from fastapi import APIRouter

router = APIRouter(tags=["analytics"])
