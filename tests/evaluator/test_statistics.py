import pytest

from lantern.evaluator.summary import estimate, normalised, summarise, t_95
from tests.evaluator.entrants import made_up_trial as trial


@pytest.mark.parametrize(
    ("freedom", "t"), [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (29, 2.045), (1000, 1.962)]
)
def test_students_t_matches_the_printed_table(freedom, t):
    assert t_95(freedom) == pytest.approx(t, abs=5e-4)


def test_an_estimate():
    found = estimate([10, 20, None, 30, 40, 50])
    assert (found.n, found.mean, found.minimum, found.maximum) == (5, 30, 10, 50)
    assert (found.std, found.low, found.high) == pytest.approx((15.811, 10.368, 49.632), abs=1e-3)
    assert (estimate([3]).std, estimate([3]).low, estimate([None])) == (None, None, None)


def test_an_interval_stays_within_the_scores_that_are_possible():
    (row,) = summarise([trial(seed=s, score=s, maximum=7) for s in (0, 1, 7)]).rows
    assert (row.score.low, row.score.high, row.normalised.low, row.normalised.high) == (0, 7, 0, 1)
    assert estimate([1, 2]).low is None


def test_tuned_and_untuned_games_share_no_difference():
    games = {"zork1": 10, "lostpig": 20, "new": 50}
    trials = [trial(name, g, score=games[g] * (name == "b")) for name in "ab" for g in games]
    found = {pair.scope: pair.difference.mean for pair in summarise(trials).comparisons}
    assert found == games | {"tuned games": pytest.approx(0.15), "untuned games": 0.5}


def test_normalised_is_capped_and_never_guessed():
    assert [normalised(*pair) for pair in [(30, 25), (-5, 25), (5, None), (None, 9), (0, 0)]] == [
        *(1, -0.2),
        *(None, None, None),
    ]


def test_failed_trials_and_lost_models_are_counted_apart():
    outcomes = {"finished": 10, "model_lost": 90, "crashed": 70, "timed_out": 0}
    summary = summarise([trial(seed=s, score=s, outcome=o) for o, s in outcomes.items()])
    (row,) = summary.rows
    assert (row.score.mean, len(row.finished), row.model_lost, row.failed) == (10, 1, 1, 2)
    assert not summary.all_finished


def test_the_leaderboard_ranks_by_score_then_rooms():
    entrants = [("a", 5, 9), ("b", 7, 2), ("c", 7, 3), ("d", 7, 2), ("e", -1, 1)]
    trials = [trial(name, score=score, rooms=rooms) for name, score, rooms in entrants]
    standings = summarise([trial("x", score=99, outcome="crashed"), *trials]).standings
    assert [(s.rank, s.label) for s in standings] == [
        *((1, "c"), (2, "b"), (2, "d")),
        *((4, "a"), (5, "e"), (None, "x")),
    ]


def test_over_several_games_each_counts_equally_and_none_may_be_skipped():
    scores = {"a": (100, 0), "b": (0, 5), "skips": (350, None)}
    trials = [
        trial(
            name, game, score=score, maximum=top, outcome="crashed" if score is None else "finished"
        )
        for name, pair in scores.items()
        for game, top, score in zip(("big", "small"), (400, 10), pair, strict=True)
    ]
    found = [(s.rank, s.label, s.normalised) for s in summarise(trials).standings]
    assert found == [(1, "b", 0.25), (2, "a", 0.125), (None, "skips", None)]


def test_pairing_finds_a_small_steady_lead_and_drops_unmatched_seeds():
    base = {1: 10, 2: 50, 3: 90, 4: 0}
    lead = {3: 92, 2: 53, 1: 14}
    trials = [trial(seed=s, score=v, asked={"policy": "random"}) for s, v in base.items()]
    trials += [trial(seed=s, score=v, asked={"policy": "bayes"}) for s, v in lead.items()]
    trials.append(trial(seed=4, score=99, asked={"policy": "bayes"}, outcome="model_lost"))
    (pair,) = summarise(trials).comparisons
    assert (pair.label, pair.baseline) == ("a: bayes", "a: random")
    assert pair.verdict == "too few seeds to tell"
    assert (pair.difference.n, pair.difference.mean, pair.wins) == (3, 3, 3)
    assert pair.difference.low == pytest.approx(3 - 4.303 / 3**0.5, abs=1e-3)
