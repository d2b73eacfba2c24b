import shutil

import pytest

from support.ui import Server


@pytest.fixture
def ui(kata):
    with Server(kata.argv(), kata.root) as server:
        yield server


@pytest.fixture(scope="module")
def chromium():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH, so no page was opened")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


@pytest.fixture
def page(chromium, ui):
    """The first page in a browser. The test fails if a script breaks, or anything is loaded from elsewhere."""
    with chromium.new_context() as context:
        context.set_default_timeout(120_000)
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(ui.origin) or faults.append(request.url))
        page.goto(ui.address)
        yield page
    assert faults == []
