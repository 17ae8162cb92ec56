"""The first run."""

from fastapi import APIRouter

router = APIRouter(tags=["setup"])
