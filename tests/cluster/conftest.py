import pytest

from tests.support.cluster import Cluster, Servers
from tests.support.servers import NoBuild
from tests.support.temporal import find_temporal


@pytest.fixture(scope="module")
def servers(mongod_installed, tmp_path_factory):
    try:
        find_temporal()
    except NoBuild:
        pytest.skip("THE CLUSTER IS NOT TESTED: no build of Temporal for this platform.")
    with Servers(tmp_path_factory.mktemp("cluster"), election_seconds=3) as servers:
        yield servers


@pytest.fixture
async def cluster(servers, model):
    async with Cluster(servers) as cluster:
        cluster.configure(model)
        yield cluster
