"""Links between the pages lead somewhere."""

import re

import pytest

from harness import ROOT
from manual import PAGES, name_of, prose


def links(page):
    text = prose(page)
    targets = re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'src="([^"]+)"', text)
    return [target for target in targets if "://" not in target]


def anchors(page):
    """Those that GitHub makes from the headings, and those that are written out."""
    text = prose(page)
    headings = re.findall(r"^#+ (?:<a .*</a>)?(.*)", text, re.MULTILINE)
    made = {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return made | set(re.findall(r'<a id="([^"]+)"', text))


@pytest.mark.parametrize("page", [page for page in PAGES if links(page)], ids=name_of)
def test_links_and_their_anchors_resolve(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readme_links_every_page():
    pages = {name_of(page) for page in PAGES} - {"README.md"}
    assert pages - set(links(ROOT / "README.md")) == set()
