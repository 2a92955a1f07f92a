"""Reads a report's page as its readers do: on a desktop, on a phone, by keyboard and on paper."""

import re

import numpy as np
import pypdfium2

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}
PAPER_WIDTH = 688  # of A4 inside its margins, in pixels
SMALLEST_TEXT = 11

_SMALLEST_TEXT_SHOWN = """() => {
    let smallest = Infinity;
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const element = texts.currentNode.parentElement;
        if (!texts.currentNode.data.trim() || !element.checkVisibility()) continue;
        const matrix = element.getScreenCTM?.();
        const scale = matrix ? Math.hypot(matrix.a, matrix.b) : 1;
        smallest = Math.min(smallest, scale * parseFloat(getComputedStyle(element).fontSize));
    }
    return smallest;
}"""

_WHAT_SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("html, div, figure, pre")]
    .filter(each => each.scrollWidth > each.clientWidth + 1)
    .filter(each => each.tagName == "HTML" || getComputedStyle(each).overflowX != "visible")
    .filter(each => each.firstElementChild?.tagName != "TABLE")
    .map(each => each.outerHTML.slice(0, 80))"""

_SERIOUS_FINDINGS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html.slice(0, 120)}`)"""

_TABLES_OFF_THE_PAPER = """() => [...document.querySelectorAll("table")]
    .filter(table => !table.checkVisibility() || table.getBoundingClientRect().right > innerWidth + 1)
    .map(table => table.innerText.slice(0, 80) || "a folded table")"""

# A short word or figure that lies on two lines was split by a narrow column, as in `test1` over `0`.
_WORDS_SPLIT_IN_TABLES = """() => {
    const split = new Set();
    const range = new Range();
    for (const cell of document.querySelectorAll("tr:nth-child(-n + 3) > *")) {
        const text = cell.firstChild;
        for (const word of text?.data?.matchAll(/(?<!\\S)[a-z0-9.]{2,10}(?!\\S)/g) ?? []) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (range.getClientRects().length > 1) split.add(word[0]);
        }
    }
    return [...split];
}"""


def check_page(browser, axe, path):
    """The page opens with its answer, asks for no other file, and can be read everywhere."""
    page = browser.new_page()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    try:
        page.goto(path.as_uri())
        page.evaluate(axe)
        _check_contents(page)
        for screen in (DESKTOP, PHONE):
            page.set_viewport_size(screen)
            _check_screen(page, screen)
        _check_print(page)
    finally:
        page.close()
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]


def _check_contents(page):
    links = page.locator("nav a").evaluate_all("links => links.map(link => link.hash)")
    headings = page.locator("h2").evaluate_all("headings => headings.map(heading => '#' + heading.id)")
    assert links == headings
    # A tooltip cannot be read on a phone, on paper or by keyboard.
    assert page.locator("body [title]").count() == 0


def _check_screen(page, screen):
    # The finding is short enough to share the first screen with its picture and the start of its caveat.
    for part in (".finding", ".finding + figure", ".answer .notice"):
        assert page.locator(part).bounding_box(timeout=1000)["y"] < screen["height"], part
    assert page.evaluate(_SMALLEST_TEXT_SHOWN) >= SMALLEST_TEXT
    assert page.evaluate(_WHAT_SCROLLS_SIDEWAYS) == []
    assert page.evaluate(_SERIOUS_FINDINGS) == []


def _check_print(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PAPER_WIDTH, "height": 1000})
    assert page.evaluate(_TABLES_OFF_THE_PAPER) == []
    assert page.evaluate(_WORDS_SPLIT_IN_TABLES) == []

    with pypdfium2.PdfDocument(page.pdf(format="A4")) as printed:
        text = _letters("".join(sheet.get_textpage().get_text_range() for sheet in printed))
        assert _letters(page.locator(".finding").inner_text()) in text
        assert "provenance" in text


def _letters(text):
    return re.sub(r"[^a-z0-9]", "", text.lower())


def printed_colours(page):
    """Every colour in the page's PDF, as a browser prints it unless it is asked for backgrounds."""
    colours = set()
    with pypdfium2.PdfDocument(page.pdf(format="A4", print_background=False)) as printed:
        for sheet in printed:
            pixels = np.asarray(sheet.render().to_pil().convert("RGB"))
            colours |= set(map(tuple, np.unique(pixels.reshape(-1, 3), axis=0).tolist()))
    return colours
