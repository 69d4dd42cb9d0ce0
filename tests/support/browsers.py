"""Chooses the web browser for tests that can run in any."""

import os

from support.chromium import Chromium
from support.firefox import Firefox


def start_browser(folder):
    is_firefox = os.environ.get("PERFSYM_TEST_BROWSER") == "firefox"
    return Firefox(folder) if is_firefox else Chromium(folder)
