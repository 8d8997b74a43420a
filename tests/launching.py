"""What the tests that start programs share."""

import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=60, **options).stdout


def launch(line, **options):
    return output_of("gst-launch-1.0", *shlex.split(line), **options)


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
