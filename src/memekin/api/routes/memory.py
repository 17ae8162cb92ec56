"""What is remembered."""

from fastapi import APIRouter

router = APIRouter(tags=["memory"])
