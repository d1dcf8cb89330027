"""A Triton kernel that multiplies rows by centres and keeps only each row's highest score.

Scores never leave the registers. Every size is a whole number of tiles, so nothing is masked.
"""

import triton
import triton.language as tl

ROW_TILE, CENTRE_TILE, WIDTH_STEP = 128, 64, 64
LAUNCH = {"num_warps": 4, "num_stages": 3}


def tiling(width: int) -> dict[str, int]:
    """The kernel's constants. Rows that fit one tile are loaded once."""
    depth = width if width <= 2 * WIDTH_STEP else WIDTH_STEP
    return {"WIDTH": width, "DEPTH": depth, "ROWS": ROW_TILE, "CENTRES": CENTRE_TILE}


@triton.jit
def highest_scores(
    rows: tl.tensor,  # (n, WIDTH) float16
    centres: tl.tensor,  # (units, WIDTH) float16
    biases: tl.tensor,  # (units,) float32
    scores: tl.tensor,  # (n,) float32, written
    winners: tl.tensor,  # (n,) int32, written: the first of equals
    units: int,
    WIDTH: tl.constexpr,
    DEPTH: tl.constexpr,
    ROWS: tl.constexpr,
    CENTRES: tl.constexpr,
) -> None:
    first = tl.program_id(0).to(tl.int64) * ROWS  # Only offsets within a tile are 32-bit.
    row, centre, along = tl.arange(0, ROWS), tl.arange(0, CENTRES), tl.arange(0, DEPTH)
    row_tile = rows + first * WIDTH + (row[:, None] * WIDTH + along[None, :])
    within = centre[None, :] * WIDTH + along[:, None]
    best, winner = tl.full((ROWS,), -float("inf"), tl.float32), tl.zeros((ROWS,), tl.int32)
    for unit in range(0, units, CENTRES):
        products = tl.zeros((ROWS, CENTRES), tl.float32)
        for depth in range(0, WIDTH, DEPTH):
            products = tl.dot(
                tl.load(row_tile + depth), tl.load(centres + depth + within), products
            )
        products += tl.load(biases + unit + centre)[None, :]
        top, place = tl.max(products, 1, return_indices=True)
        winner = tl.where(top > best, unit + place, winner)
        best = tl.where(top > best, top, best)
        centres += CENTRES * WIDTH
    tl.store(scores + first + row, best)
    tl.store(winners + first + row, winner)
