"""Headless Chromium, for the tests of pages."""

import shutil
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"width": 360, "height": 640}


@contextmanager
def browser_page(**options):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        with closing(playwright.chromium.launch(executable_path=chromium, args=flags)) as browser:
            yield browser.new_page(**options)


def off_screen(page):
    """The cells, cards and panels that a reader would have to scroll sideways to see."""
    return page.locator("td, .card, .panels img, pre, form").evaluate_all(
        "all => all.filter(each => each.getBoundingClientRect().right > innerWidth)"
        ".map(each => each.outerHTML.slice(0, 80))"
    )
