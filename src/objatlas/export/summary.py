"""A project in a few lines: as text, and as HTML for a notebook."""

import base64
import html
from collections import Counter
from pathlib import Path

from objatlas.pipeline.discover import Run
from objatlas.pipeline.listing import NO_OBJECT
from objatlas.pipeline.pictures import MAP_NAME, SHEETS_NAME
from objatlas.pipeline.result import Result
from objatlas.store.ledger import CONFIRMED, GUESSED
from objatlas.store.records import counted, one_line

_LISTED = 3
_SIZES_LISTED = 12
_LATE_SHARE = 0.1


def summary_text(folder: Path, result: Result, run: Run | None) -> str:
    items, members, pictures = result.item_table, result.table, result.has_pictures
    skipped = [entry for entry in result.entries if not entry.content]
    sizes = sorted(result.sizes().values(), reverse=True)
    listed = ", ".join(map(str, sizes[:_SIZES_LISTED]))
    listed += f", ... {sizes[-1]}" if len(sizes) > _SIZES_LISTED else ""
    outliers, confirmed = result.outliers(), (members["state"] >= CONFIRMED).sum()
    lines = [
        f"{counted(len(sizes), 'category', 'categories')} in {one_line(result.source)}",
        f"  {'files' if pictures else 'rows':<11} {len(items)} found = "
        f"{len(items) - len(skipped)} ok + {len(skipped)} skipped",
    ]
    reasons = Counter(item.reason for item in skipped)
    for reason, count in reasons.most_common(_LISTED):
        example = next(item.path for item in skipped if item.reason == reason)
        more = f" and {count - 1} more" * (count > 1)
        lines.append(f"  skipped     {one_line(example)}{more}: {one_line(reason)}")
    if len(reasons) > _LISTED:
        lines.append("  skipped     others: the CSV export has every reason")
    if result.recipe == "bof":
        lines.append(f"  words       {result.settings['words']}")
    if result.object_source:
        empty, filled = (items["reason"] == NO_OBJECT).sum(), len(set(members["path"]))
        lines.append(
            f"  objects     {len(members)} in {counted(filled, 'picture')}"
            + f"; {empty} with no object" * bool(empty)
        )
    lines += [
        f"  sizes       {listed or 'none'}",
        *[f"  confirmed   {confirmed}"] * bool(confirmed),
        f"  unsure      {members['unsure'].sum()}",
        f"  duplicates  {members['duplicate_of'].astype(bool).sum()}",
        f"  outliers    {len(outliers)}"
        + f", oddest: {', '.join(one_line(member.id) for member in outliers[:_LISTED])}"
        * bool(outliers),
    ]
    if run:
        work = [f"{run.encoded} new"] + [f"{run.gone} gone"] * bool(run.gone)
        work += [f"{counted(run.repaired_shards, 'damaged shard')} recomputed"] * bool(
            run.repaired_shards
        )
        shaped = any(verdict[1] > GUESSED for verdict in result.ledger.verdicts.values())
        outcome = (
            "but corrected categories stay as they are"
            if shaped
            else "so category ids have changed"
        )
        work += [f"grouped afresh, {outcome}"] * run.regrouped
        lines.append(f"  this run    {'; '.join(work)}")
        lines += [f"  note        {one_line(note)}" for note in run.notes]
    if (late := members["joined_later"].sum()) > _LATE_SHARE * len(members):
        lines.append(
            f"  hint        {late} joined categories found without them: --regroup may fit better"
        )
    lines.append(f"  map         {one_line(folder / MAP_NAME)}")
    if pictures:
        lines.append(f"  sheets      {one_line(folder / SHEETS_NAME)}")
    return "\n".join(lines)


def summary_html(folder: Path, result: Result, run: Run | None) -> str:
    page = f"<pre>{html.escape(summary_text(folder, result, run))}</pre>"
    if (folder / MAP_NAME).exists():
        picture = base64.b64encode((folder / MAP_NAME).read_bytes()).decode()
        page += f'<img alt="The map" style="max-width:100%" src="data:image/jpeg;base64,{picture}">'
    return page
