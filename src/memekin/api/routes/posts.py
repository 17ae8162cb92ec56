"""Scheduled posts and their approval."""

from fastapi import APIRouter

router = APIRouter(tags=["posts"])
