"""The order of print, and which of it answers a question."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_server.pipeline.questions.printed import layout, quoting
from earsight_server.pipeline.questions.printed.page import spaced


def piece(left, top, width, height=20):
    return [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]


RECEIPT = np.array([piece(300, 52, 60), piece(40, 10, 300), piece(40, 90, 200), piece(40, 50, 120)])


@given(st.floats(0, 2 * np.pi))
def test_rows_keep_their_order_at_any_angle(angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert layout.rows(RECEIPT @ turn) == [[1], [3, 0], [2]]


@given(st.floats(0, 2 * np.pi), st.integers(2, 3), st.floats(-5, 60))
def test_columns_are_read_one_after_another_between_a_heading_and_a_footer(angle, count, gap):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    columns = [
        piece(column * (300 + gap), 40 + 25 * line, 80 if line == 4 else 300)
        for column in range(count)
        for line in range(5)
    ]
    page = np.array([piece(100, 0, 280 * count), *columns, piece(0, 200, 290 * count)])
    assert layout.rows(page @ turn) == [[number] for number in range(len(page))]


def test_a_table_is_read_row_by_row():
    cells = [piece(x, 25 * row, width) for row in range(5) for x, width in ((0, 250), (300, 60))]
    assert layout.rows(np.array(cells)) == [[2 * row, 2 * row + 1] for row in range(5)]


@pytest.mark.parametrize(
    ("read", "told"),
    [
        ("TOTAL:12. 50", "TOTAL: 12.50"),
        ("Time: 17: 21 :00", "Time: 17:21:00"),
        ("1. 12.50", "1. 12.50"),
        ("https://example.invalid", "https://example.invalid"),
    ],
)
def test_spaces_go_where_a_voice_needs_them(read, told):
    assert spaced(read) == told


def test_print_that_meets_an_edge_is_noticed():
    assert layout.cut_edges(RECEIPT, 400, 200, 0.15) == []
    assert layout.cut_edges(RECEIPT, 361, 111, 0.15) == ["right", "bottom"]


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (["PACKED 02/12/26", "LOT 48213", "EXP 09/03/27"], [2]),
        (["USE BY 14 JAN 2027", "Keep refrigerated"], [0]),
        (["MFG 01.2026", "Best before:", "03.2027"], [1, 2]),
        (["Best before: see lid", "Packed 02/12/26"], []),
        (["Best before see lid. Packed 02/12/26"], []),
        (["EXPORT QUALITY 12/500", "PACKED 02/12/26"], []),
    ],
)
def test_only_a_date_that_is_called_so_is_the_expiry(lines, wanted):
    assert quoting.expiry(lines) == wanted


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (["Subtotal 9.00", "Total qty 3.00", "TOTAL 9.54", "Cash 20.00"], [2]),
        (["Total 9.54", "Amount due", "$ 9.55"], [1, 2]),
        (["Total tax 0.54", "Change 10.46"], []),
    ],
)
def test_the_total_is_what_is_owed(lines, wanted):
    assert quoting.total(lines) == wanted


def test_an_allergen_is_quoted_with_its_whole_sentence():
    lines = ["Oat Bar", "Ingredients: oats, honey,", "salt.", "Free from milk and", "peanut."]
    assert quoting.passage(lines, quoting.stem("peanuts")) == [3, 4]
    assert quoting.passage(lines, quoting.stem("sesame")) == []
