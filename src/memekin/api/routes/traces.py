"""The reason for each reply and silence."""

from fastapi import APIRouter

router = APIRouter(tags=["traces"])
