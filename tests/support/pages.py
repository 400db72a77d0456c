"""Reading a page in Chromium."""

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- `x` $& \u2028'


def values_in(view, column):
    return view.evaluate(
        """(view, column) => {
            const table = view.querySelector("table");
            const at = table.querySelector(`[data-column=${column}]`).cellIndex;
            return [...table.tBodies[0].rows].map((row) => row.cells[at]?.dataset.value ?? null);
        }""",
        column,
    )


def unfold_all(page):
    page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
    page.wait_for_function("() => !document.querySelector('details > summary:only-child')")


def downloaded(view):
    """The name and the text of a table's CSV file."""
    with view.page.expect_download() as started:
        view.locator(".download").first.click()
    return started.value.suggested_filename, started.value.path().read_bytes().decode()
