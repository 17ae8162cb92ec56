"""Keys and the audit log."""

from fastapi import APIRouter

router = APIRouter(tags=["keys"])
