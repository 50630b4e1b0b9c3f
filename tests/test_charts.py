from xml.etree import ElementTree

import pytest

from lantern.views.charts import Curve, Point, comparison_chart, redrawn, score_curves

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def markers(svg):
    """Each marker's tooltip, and where the marker stands."""
    paths = (path for path in ElementTree.fromstring(svg).iter(f"{SVG}path") if len(path))
    return {p[0].text: tuple(map(float, p.get("d")[1:].split("m")[0].split())) for p in paths}


def test_a_curve_ends_at_its_last_move_and_score():
    svg = score_curves([Curve("a", [0, 5, 10]), Curve("b", [0, -10]), Curve("c", [0])], moves=4)
    a, b, c = (
        markers(svg)[tip]
        for tip in ("a: 10 after 2 moves", "b: -10 after 1 moves", "c: 0 after 0 moves")
    )
    assert a[0] - c[0] == pytest.approx(2 * (b[0] - c[0]))
    assert c[1] - a[1] == b[1] - c[1] > 0
    assert {"-10", "10", "4", "a", "b"} <= set(texts(svg))


def test_markers_stand_in_proportion_and_a_missing_game_has_none():
    series = {"a": {"x": Point(0), "y": Point(0.25, 0.1, 3)}, "b": {"y": Point(1)}}
    found = markers(comparison_chart(series))
    zero, quarter, full = (found[tip][0] for tip in ("x, a: 0.0%", "y, a: 25.0%", "y, b: 100.0%"))
    assert full - zero == pytest.approx(4 * (quarter - zero), abs=0.5)
    assert not any(tip.startswith("x, b") for tip in found)


def test_the_axis_holds_the_top_of_an_interval():
    assert "60%" in texts(comparison_chart({"a": {"x": Point(0.1, 0, 0.55)}}))


def test_one_point_far_below_zero_does_not_stretch_the_axis():
    shown = texts(comparison_chart({"a": {"x": Point(-1.4), "y": Point(1)}}))
    assert [text for text in shown if text.startswith("-")] == ["-20%", "-20%", "-140%"]


def test_a_chart_is_redrawn_for_a_phone_from_itself():
    series, title = {"a<&": {"x": Point(0.1, 0, 0.55), "y": Point(1)}}, "A long title " * 5
    narrow = redrawn(comparison_chart(series, title=title), 360)
    assert narrow == comparison_chart(series, title=title, width=360)
    assert max(x for x, _ in markers(narrow).values()) < 360
    assert max(map(len, texts(narrow))) < len(title.strip())


def test_labels_stay_text():
    label = '<script>"&\x1b'
    for svg in (
        score_curves([Curve(label, [0]), Curve("b", [1])], title=label),
        comparison_chart({label: {label: Point(0.5)}}, title=label),
    ):
        assert "<script" not in svg
        assert texts(svg).count('<script>"&') >= 2


def test_no_data_gives_empty_axes():
    assert "Move" in texts(score_curves([]))
    assert "0%" in texts(comparison_chart({}))
