import pytest

from memekin.characters import load_cast
from tests.support.desk import Desk


@pytest.fixture
def database():
    """Commands ask nothing of a store that its contract does not cover."""


@pytest.fixture(scope="session")
def bundled():
    return load_cast(None)[0]


@pytest.fixture
def desk(store, clock, bundled):
    return Desk(store, clock, bundled)
