import shutil

import pytest
from support import need


@pytest.fixture(scope="module")
def browser():
    need("chromium", modules=["playwright"])
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def show(browser, tmp_path):
    """Open a picture's HTML with no network. Any error, dialog or request fails the test."""
    context = browser.new_context(viewport={"width": 1200, "height": 760}, offline=True)
    page, path, trouble = context.new_page(), tmp_path / "page.html", []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_page(picture):
        page.goto(picture.save(path).as_uri())
        return page

    yield open_page
    page.screenshot(path=tmp_path / "page.png")
    context.close()
    assert trouble == []
