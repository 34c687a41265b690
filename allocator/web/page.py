"""Put scripts, styles and data into one HTML file."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING

from allocator.text import printable

if TYPE_CHECKING:
    from allocator.plan import Plan

_ROW_PIXELS, _AROUND_PIXELS = 17, 110
_LEAST_PIXELS, _MOST_PIXELS = 520, 860


def plan_page(plan: "Plan", title: str) -> str:
    """The interactive diagram of a plan."""
    from allocator.web.data import plan_data

    return page(title, plan_data(plan, title), "showPlan(document.body, data);")


def page(title: str, data: object, start: str, scripts: Sequence[str] = ()) -> str:
    """A page that runs `start` on `data`, after the plan's viewer and any further `scripts`.

    Users' text is only ever in `data`, and the scripts make text nodes of it.
    """
    sources = [_read(name) for name in ("dom.js", "details.js", "map.js", "plan.js", *scripts)]
    load = 'const data = JSON.parse(document.getElementById("data").textContent);'
    script = "\n".join(['"use strict";', *sources, load, start])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    # With no < in it, nothing in the data can end its element.
    packed = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(printable(title))}</title>\n<style>\n{_read('page.css')}</style>\n"
        "</head>\n<body>\n<noscript>This diagram needs JavaScript.</noscript>\n"
        f'<script type="application/json" id="data">{packed}</script>\n'
        f"<script>{script}</script>\n</body>\n</html>\n"
    )


def in_notebook(page: str | None, stills: Sequence[bytes], *, rows: int = 0) -> str:
    """`page` in a frame of its own, and PNG pictures that stand in where frames are removed.

    Jupyter removes frames and style sheets alike from a notebook that is not trusted, and so do
    sites that show notebooks. So the pictures show just where the frame does not.
    """
    images = "".join(
        f'<img alt="diagram" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
        for png in stills
    )
    if page is None:
        return f"<div>{images}</div>"
    height = min(max(_ROW_PIXELS * rows + _AROUND_PIXELS, _LEAST_PIXELS), _MOST_PIXELS)
    # A $ would be taken for the start of a formula.
    source = re.sub("[&'<>$]", lambda match: f"&#{ord(match[0])};", page)
    return (
        "<div><style>.allocator-still { display: none; }</style>"
        f"<iframe sandbox='allow-scripts' title='interactive diagram' srcdoc='{source}' "
        f'style="width: 100%; height: {height}px; border: 1px solid #ccc; box-sizing: border-box">'
        f'</iframe><div class="allocator-still">{images}</div></div>'
    )


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
