"""The benchmark that switches the search's heuristics off."""

import pkgutil
from collections import Counter
from random import Random

import pytest
from evaluation.benchmarks.switches import HEURISTICS
from evaluation.benchmarks.worth import SearchAttempt, loss_with_fewer, table, worth

from evaluation.benchmarks import ablation
from lantern.errors import LanternError
from tests.search.test_exploration import WORKSHOP


def made_up(games, seeds):
    """Clues bring 30 points of 100 in every game, and nothing else matters."""
    dice = Random(1)
    for game in map(str, range(games)):
        for seed in range(seeds):
            off = ablation.off_in(game, seed)
            points = 100 - 30 * ("clues" in off) - dice.randrange(3)
            yield SearchAttempt(
                game=game, effort=1, read_code=True, seed=seed, off=off, points=points, rooms=5
            )


def test_every_switch_names_a_method_of_the_search():
    for method, _ in HEURISTICS.values():
        assert callable(pkgutil.resolve_name(f"lantern.search.{method}"))


def test_each_heuristic_is_off_in_one_rehearsal_of_four():
    counts = Counter(name for seed in range(8) for name in ablation.off_in("zork1", seed))
    assert counts == dict.fromkeys(HEURISTICS, 2)


def test_the_fit_finds_the_heuristic_that_matters():
    attempts = list(made_up(10, 12))
    found = worth(attempts, lambda each: each.points)
    assert found.pop("clues").loss == pytest.approx(0.3, abs=0.01)
    assert all(abs(each.loss) < 0.01 and 0 < each.margin < 0.01 for each in found.values())
    assert table(attempts).splitlines()[2].startswith("| clues | +")


def test_too_few_rehearsals_are_refused():
    with pytest.raises(LanternError, match="Too few"):
        table(list(made_up(1, 4)))


@pytest.fixture(scope="module")
def with_all():
    return ablation.attempt(WORKSHOP, 0.1, 0, ())


@pytest.mark.parametrize(("heuristic", "puzzle"), [("gestures", 8), ("blows", 16), ("waiting", 64)])
def test_a_puzzle_is_solved_only_with_its_heuristic(with_all, heuristic, puzzle):
    assert with_all.points & puzzle
    assert not ablation.attempt(WORKSHOP, 0.1, 0, (heuristic,)).points & puzzle


def test_a_measurement_resumes(story, tmp_path, capsys):
    results = tmp_path / "attempts.jsonl"
    first = ablation.measure([story], 0.01, 1, results)
    assert ablation.measure([story], 0.01, 2, results)[:1] == first
    assert capsys.readouterr().err.count("1 of 1") == 2
    (with_code,) = ablation.measure([story], 0.01, 1, results, read_code=True)
    assert (first[0].read_code, with_code.read_code) == (False, True)
    assert len(ablation.ATTEMPTS.read(results)) == 3


def test_without_the_code_its_heuristics_are_not_measured():
    assert not any("clues" in ablation.off_in("zork1", seed, read_code=False) for seed in range(4))


def test_a_few_heuristics_are_paired_with_all_of_them(story, tmp_path):
    whole, few = ablation.measure([story], 0.01, 1, tmp_path / "pairs.jsonl", keep=["milestones"])
    assert (whole.off, whole.seed) == ((), few.seed)
    assert "exhaustive" in few.off
    assert "milestones" not in few.off


def test_the_loss_with_fewer_is_a_share_of_each_games_best():
    same = {"effort": 1, "read_code": False, "seed": 0, "rooms": 5}
    attempts = [
        SearchAttempt(game=game, off=off, points=points, **same)
        for game, both in {"small": (10, 5), "large": (200, 150)}.items()
        for off, points in zip([(), ("retries",)], both, strict=True)
    ]
    assert loss_with_fewer(attempts, lambda a: a.points).loss == pytest.approx((0.5 + 0.25) / 2)
    assert loss_with_fewer(attempts, lambda a: a.rooms) == (0, 0)
