import json
import os
import subprocess
import sys

PROGRAM = """
import logging
from memekin.cli.logs import start_logging
start_logging(verbose=False)
url = "http://me:pa55word@host/bot12345:" + "t" * 30
for _ in range(3):
    logging.getLogger("some.library").warning("GET %s", url)
"""


def test_another_librarys_secrets_are_blotted_out_and_its_repeats_dropped():
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr
    (line,) = log.splitlines()
    assert line.endswith("warning: GET http://[secret]@host/bot[secret]")


FAILING = """
import logging, warnings
from memekin.cli import app, main
from memekin.core.errors import MemekinError

@app.command()
def fail():
    warnings.warn("old")
    try:
        raise ValueError("mk_" + "k" * 43)
    except ValueError:
        logging.getLogger("memekin.part").exception('two\\nlines "sk-%s"', "s" * 20)
    raise MemekinError("It cannot go on.")

main()
"""


def test_json_logs_have_one_object_a_line_to_the_last_and_no_secrets():
    asked = os.environ | {"MEMEKIN_JSON_LOGS": "1"}
    run = subprocess.run([sys.executable, "-c", FAILING, "fail"], capture_output=True, env=asked)
    warning, error, last = map(json.loads, run.stderr.splitlines())
    assert (warning["level"], error["logger"]) == ("warning", "memekin.part")
    assert error["message"] == 'two\nlines "[secret]"'
    assert error["exception"].endswith("ValueError: [secret]")
    assert (last["message"], last["time"][-6:], run.returncode) == ("It cannot go on.", "+00:00", 1)
