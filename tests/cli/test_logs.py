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
