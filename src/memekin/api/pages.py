"""The console's files."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
