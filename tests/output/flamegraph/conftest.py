import pytest
from support.browsers import start_browser
from support.chromium import Chromium
from support.tools import perfsym
from support.views import USUAL_STACKS, Scenario


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    browser = start_browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def usual(program):
    return Scenario(program).add(USUAL_STACKS)


@pytest.fixture
def many(program):
    """`main` calls 300 functions, from `rare000` with a period of 300 to `rare299` with 1."""
    scenario = Scenario(program)
    for number in range(300):
        scenario.addresses[str(number)] = start = 0xFFFF_FFFF_C000_0000 + 16 * number
        scenario.ksymbol(start, 16, f"rare{number:03}")
        scenario.add({f"main;{number}": 1}, period=300 - number)
    return scenario


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of scenarios or files. Later checks that it ran clean and fetched nothing."""

    def show(*inputs, flags=(), **options):
        paths = [
            each.save(tmp_path / f"{n}.data") if hasattr(each, "save") else each
            for n, each in enumerate(inputs)
        ]
        perfsym("flamegraph", "-o", tmp_path / "page.html", *flags, *paths)
        browser.open(tmp_path / "page.html", **options)
        return browser

    yield show
    assert browser.errors() == []
    if isinstance(browser, Chromium):  # which alone lists its requests
        fetched = {url for url in browser.requests() if not url.startswith(("data:,", "blob:"))}
        assert fetched == {(tmp_path / "page.html").as_uri()}
