"""The reference's table of environment variables is written out, so it is held to the source."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NAME = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
SET_FOR_LIBRARIES = {
    *("GOMP_SPINCOUNT", "OMP_WAIT_POLICY", "OPENBLAS_NUM_THREADS", "ORT_DISABLE_TELEMETRY"),
    *("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_VERBOSITY", "HF_XET_CHUNK_CACHE_SIZE_BYTES"),
    *("LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING"),
}
THE_SYSTEMS = {"SC_PAGE_SIZE", "SC_PHYS_PAGES", "XDG_DATA_DIRS", "XDG_DATA_HOME"}
READ_THROUGH_THE_SETTINGS = {"MODEL_API_KEY"}
READ_BY_LIBRARIES = {
    *("HF_TOKEN", "HF_ENDPOINT", "SSL_CERT_FILE"),
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
}


def in_the_table():
    page = (ROOT / "docs" / "reference" / "settings.md").read_text(encoding="utf-8")
    table = page.partition("Variable | Meaning\n")[2].partition("\n\n")[0]
    return {name for row in table.splitlines() for name in re.findall(NAME, row.split("|")[0])}


def in_the_source():
    """Every string that is such a name alone, but for a module's exports."""
    package, found = ROOT / "src" / "memekin", set()
    for path in {*package.rglob("*.py")} - {*package.glob("testing/**/*.py")}:
        if re.search(f'"{NAME}"', text := path.read_text(encoding="utf-8")):
            nodes = [*ast.walk(ast.parse(text))]
            strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
            own = {node.id for node in nodes if isinstance(node, ast.Name)}
            own |= {node.name for node in nodes if isinstance(node, ast.alias)}
            found |= {it for it in strings - own if isinstance(it, str) and re.fullmatch(NAME, it)}
    return found


def test_the_table_has_the_variables_that_are_read_and_no_others():
    read = in_the_source() - SET_FOR_LIBRARIES - THE_SYSTEMS - READ_THROUGH_THE_SETTINGS
    assert in_the_table() == read | READ_BY_LIBRARIES
