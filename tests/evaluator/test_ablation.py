"""The benchmarks of the search: stretches of walkthroughs, and skills switched off."""

from collections import Counter
from random import Random

import pytest

from evaluation.benchmarks import ablation, stretches
from evaluation.benchmarks.attempts import ATTEMPTS, SearchAttempt
from lantern.errors import LanternError


def made_up(games, seeds):
    """Tools bring 30 points of 100 in every game, and nothing else matters."""
    dice, same = Random(1), {"effort": 1, "read_code": False, "rooms": 5, "possible": 100}
    for game in map(str, range(games)):
        for seed in range(seeds):
            off = ablation.off_in(game, seed, read_code=False)
            points = 100 - 30 * ("tools" in off) - dice.randrange(3)
            yield SearchAttempt(game=game, seed=seed, off=off, points=points, **same)


def test_each_skill_is_off_in_one_search_of_four():
    counts = Counter(name for seed in range(8) for name in ablation.off_in("zork1", seed, False))
    assert set(counts.values()) == {2}
    assert "tools" in counts
    assert "code" not in counts


def test_the_fit_finds_the_skill_that_matters():
    found = ablation.losses(list(made_up(10, 12)))
    assert found.pop("tools")[0] == pytest.approx(0.3, abs=0.01)
    assert all(abs(loss) < 0.01 and 0 < margin < 0.01 for loss, margin in found.values())


def test_too_few_searches_are_refused():
    with pytest.raises(LanternError, match="Too few"):
        ablation.losses(list(made_up(1, 4)))


def test_stored_attempts_are_shown(tmp_path, capsys):
    ATTEMPTS.write(tmp_path / "attempts.jsonl", made_up(10, 4))
    assert ablation.main(["--show", "--results", str(tmp_path / "attempts.jsonl")]) == 0
    assert "| tools |  |  | +30." in capsys.readouterr().out


def test_a_measurement_resumes_pairs_and_explains_its_misses(games_dir, tmp_path, capsys):
    results = str(tmp_path / "attempts.jsonl")
    flags = ["zork2", "--games-dir", str(games_dir), "--effort", "0.001", "--most", "1"]
    assert stretches.main([*flags, "--results", results]) == 0
    assert "1 of 1: zork2 from move" in capsys.readouterr().err
    assert stretches.main([*flags, "--results", results, "--against", results, "--misses"]) == 0
    again = capsys.readouterr()
    assert again.err == ""
    assert "| zork2 " in again.out
    assert again.out.endswith(": +0.0 points.\n")
