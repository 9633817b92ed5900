"""One browser serves all the tests, and a test fails if the page's script does."""

import pytest
from browser import Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    made = Browser(tmp_path_factory.mktemp("profile"))
    yield made
    made.close()


@pytest.fixture
def page(browser):
    browser.reset()
    yield browser
    assert not browser.errors()
