"""Checks the links of Markdown pages, other than those to the web."""

import re


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(pages, root):
    """A link that leaves `root` is dead too."""
    pattern = r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)"
    links = [(page, path, anchor) for page in pages for path, anchor in re.findall(pattern, prose_of(page))]
    assert links

    def leads_somewhere(page, path, anchor):
        target = (page.parent / path if path else page).resolve()
        is_there = target.exists() and target.is_relative_to(root.resolve())
        return is_there and (not anchor or anchor in anchors_of(target))

    return [f"{page.name}: {path}#{anchor}" for page, path, anchor in links if not leads_somewhere(page, path, anchor)]
