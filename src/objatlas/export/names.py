"""From any text to names that every file system takes, and that stay distinct there."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from objatlas.core.paths import folded

_MOST_BYTES = 100
_DEVICE = re.compile(r"(con|prn|aux|nul|com\w|lpt\w)(?= *(\.|$))", re.IGNORECASE)


def safe_name(text: str) -> str:
    """One part of a path, which is not hidden and means nothing to Windows or to a glob."""
    kept = "".join(
        c if c in " -_.,()+&'" or unicodedata.category(c)[0] in "LMN" else "_"
        for c in unicodedata.normalize("NFC", text)
    )
    name = kept.encode()[:_MOST_BYTES].decode(errors="ignore").lstrip(" .-").rstrip(" .")
    return f"_{name}" if not name or _DEVICE.match(name) else name


def distinct_names(texts: Iterable[str], tidy: Callable[[str], str] = safe_name) -> dict[str, str]:
    """Names that differ by more than case. A text that needs no tidying has the first claim."""
    wanted = {text: tidy(text) for text in texts}
    taken = {folded(name) for name in wanted.values()}
    claims: Counter[str] = Counter()
    names = {}
    for text in sorted(wanted, key=lambda text: (wanted[text] != text, text)):
        name = wanted[text]
        claims[key := folded(name)] += 1
        if claims[key] > 1:
            while folded(f"{name}-{claims[key]}") in taken:
                claims[key] += 1
            name = f"{name}-{claims[key]}"
        taken.add(folded(name))
        names[text] = name
    return names
