import json
from pathlib import Path


def write_character(id_, **keys):
    """JSON is YAML too."""
    path = Path("characters", f"{id_}.yaml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"name": id_.title()} | keys))
    return path
