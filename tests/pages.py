"""Finding things on a page."""

import re

from playwright.sync_api import expect


def cell(tab, name):
    return tab.get_by_role("button", name=re.compile(f"^{name},"))


def status(tab):
    return expect(tab.get_by_role("status"))
