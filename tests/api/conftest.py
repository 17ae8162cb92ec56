import pytest

from tests.support.api import open_api
from tests.support.stage import write_settings


@pytest.fixture
async def api(model):
    """The bundled cast on SQLite, with no account."""
    write_settings(model)
    async with open_api() as api:
        yield api
