import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from sagekeeper.ui.server import serve

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)

# The guard on Python's sockets does not reach a browser.
ONLY_LOOPBACK = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@pytest.fixture(scope="package")
def browser():
    """Its clock runs, and a test can also move it on."""
    if CHROMIUM is None:
        pytest.skip("the page's tests need chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*ONLY_LOOPBACK, "--disable-gpu"])
        context = browser.new_context(reduced_motion="reduce")
        context.clock.install()
        yield context
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens the printed link. Whatever a test does, no script may fail or break the page's policy."""
    faults = []

    def visit(transport):
        address = stack.enter_context(serve(transport, 0))
        page = stack.enter_context(browser.new_page())
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(address.link)
        return page

    with ExitStack() as stack:
        yield visit
    assert faults == []


@pytest.fixture
def transport(world):
    def transport(method, path, body, headers):
        reply = world.box.api(method, path, body, headers)
        return reply.status, reply.body

    return transport
