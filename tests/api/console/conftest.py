import pytest

from tests.support.browser import open_page


@pytest.fixture
async def page(api):
    async with open_page(await api.login_link()) as page:
        yield page
