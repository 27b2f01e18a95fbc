"""Replaying retirement, and cut-offs on tallies that stopped short."""

import csv
from dataclasses import replace
from statistics import mean

import numpy as np
import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from aggregate.archiving import archive_image
from aggregate.core import crowd
from aggregate.core.completion import complete, fit_completion
from aggregate.core.consensus.votes import Votes
from aggregate.core.replay import replay_adaptive, replay_fixed
from aggregate.cutoffs import cutoff_rule
from aggregate.preview import Preview
from annotate.core.retirement import AdaptiveRule, Protection
from annotate.models import CrowdFit
from annotate.projects import create_project, find_project
from tests.support import add_pictures, api_client, assert_consistent, crowdcut, write


def simulated(shares, images, *, seed=0, grid=False, ceiling=10):
    """The true classes, and each image's votes in a row."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), images, p=shares)
    voters = rng.random((images, 48)).argsort(axis=1)[:, :ceiling]
    seen = crowd.Crowd.draw(48, rng)[voters], np.broadcast_to(truth[:, None], voters.shape)
    clarity = crowd.typical_clarity(images, rng)[:, None]
    if grid:
        labels = crowd.grid_votes(*seen, clarity, sought=0, rng=rng)
    else:
        labels = crowd.tag_votes(*seen, clarity, classes=len(shares), rng=rng)
    return truth, Votes(images, 48, len(shares), np.repeat(np.arange(images), ceiling), voters.ravel(), labels.ravel())


def credit(outcome, truth):
    return outcome.leaders[np.arange(len(truth)), truth] / outcome.leaders.sum(axis=1)


def completed(outcome, ceiling=10):
    return complete(outcome.counts, fit_completion(outcome.counts, np.ones(len(outcome.counts))), ceiling)


@pytest.mark.parametrize(
    ("shares", "grid"),
    [
        ([0.05, 0.95], True),
        ([0.5, 0.5], True),
        ([0.05, 0.95], False),
        ([0.05, 0.1, 0.25, 0.6], False),
        ([1 / 20] * 20, False),
    ],
)
def test_simulated_crowds_need_half_the_votes_for_labels_as_good(shares, grid):
    truth, votes = simulated(shares, 5000, grid=grid)

    outcome = replay_adaptive(votes, AdaptiveRule(10))

    gain = credit(outcome, truth) - credit(replay_fixed(votes, 10), truth)
    assert outcome.counts.sum(axis=1).mean() < 5
    assert gain.mean() > -0.01
    assert gain[truth == 0].mean() > -0.02


def test_the_replay_never_looks_ahead():
    """Whatever comes after a round, the images that had retired by then retire just the same."""
    _, votes = simulated([0.3, 0.7], 600)
    rule, rng = AdaptiveRule(10, Protection((0,), 40)), np.random.default_rng(1)
    outcome = replay_adaptive(votes, rule)
    used = outcome.counts.sum(axis=1)
    for last_round in (4, 6, 10):
        unseen = np.tile(np.arange(10), votes.images) >= np.minimum(used, last_round)[votes.image]
        other_future = replace(
            votes,
            volunteers=90,
            volunteer=np.where(unseen, rng.integers(90, size=len(unseen)), votes.volunteer),
            label=np.where(unseen, 0, votes.label),
        )

        again = replay_adaptive(other_future, rule)

        retired = used <= last_round
        assert (retired.any(), unseen.any()) == (True, True)
        assert np.array_equal(again.counts.sum(axis=1) <= last_round, retired)
        assert np.array_equal(again.leaders[retired], outcome.leaders[retired])


@pytest.mark.parametrize("seed", range(3))
def test_a_protected_cutoff_keeps_the_faint_rings_that_would_be_lost_without_it(seed):
    _, votes = simulated([0.06, 0.94], 10_000, seed=seed, grid=True)
    rings = replay_fixed(votes, 10).counts[:, 1] >= 2

    def kept(protection):
        return (completed(replay_adaptive(votes, AdaptiveRule(10, protection)))[rings, 1] >= 2).mean()

    assert kept(Protection((0,), 20)) >= 0.98 > 0.9 > kept(None)


@pytest.mark.parametrize(("shares", "grid"), [([0.4, 0.6], True), ([0.1, 0.2, 0.3, 0.4], False)])
def test_completed_tallies_are_nearer_the_full_ones_than_the_short_ones_are(shares, grid):
    _, votes = simulated(shares, 4000, grid=grid)
    full, short = replay_fixed(votes, 10).counts, replay_adaptive(votes, AdaptiveRule(10))
    scaled = 10 * short.counts / short.counts.sum(axis=1, keepdims=True)

    for_the_leader = short.leaders & (short.leaders.sum(axis=1) == 1)[:, None]
    errors = [abs(counts - full)[:, 1:][for_the_leader].mean() for counts in (completed(short), scaled)]
    assert errors[0] < 0.95 * errors[1]


@given(st.integers(3, 6).flatmap(lambda n: st.lists(st.lists(st.integers(0, 4), min_size=n, max_size=n), min_size=1)))
def test_completing_only_adds_the_votes_that_are_missing(tallies):
    counts = np.array(tallies)
    totals = counts.sum(axis=1)

    full = complete(counts, fit_completion(counts, np.ones(len(counts))), 10)

    assert (full >= counts).all()
    assert full.sum(axis=1).tolist() == np.where(totals, np.maximum(totals, 10), 0).tolist()


@pytest.fixture
def faint_rings(db, tmp_path):
    """All images have a ring that one volunteer in five sees, and half of them began with three noes."""
    project = create_project("faint", kind="tag", classes=["ring", "none"], votes_needed=10, retirement="adaptive")
    running = (np.random.default_rng(0).random((2000, 10)) < 0.2).cumsum(axis=1)
    rows = [f"{n},{hits[9]},{10 - hits[9]}" if hits[2] else f"{n},0,3" for n, hits in enumerate(running)]
    file = write(tmp_path / "tallies.csv", "\n".join(["image,ring,none", *rows]))
    crowdcut("import_votes", "faint", file, "--create-missing")
    assert project.images.filter(retired=True, counted=3).count() > 900
    return project


def test_three_noes_are_not_zero_percent_on_the_page_in_the_command_or_in_the_api(faint_rings):
    # By the binomial law, 1,248 images reach two votes of ten, and 433 of those begin with three noes.
    with pytest.raises(CommandError, match=r"About 4\d\d of the 1,2\d\d images.*Protect that cut-off"):
        crowdcut("make_labels", "faint", "paper", "--cutoffs", "20,0")
    made = crowdcut("make_labels", "faint", "paper", "--cutoffs", "20,0", "--min-votes", 1)
    preview = Preview(cutoff_rule(faint_rings, 20, 0))
    staff, address = api_client("admin", staff=True), "/api/v1/projects/faint/labels.csv?x=20&y=0"
    refused, served = staff.get(address), staff.get(f"{address}&min_votes=1")

    assert refused.status_code == 409
    assert "retired too early" in refused.text
    assert (made["counts"]["none"], preview.count(1)) == (0, 0)
    assert made["counts"]["ring"] == preview.count(0) == len(b"".join(served.streaming_content).splitlines()) - 1
    assert faint_rings.label_sets.get().origin["completed_to"] == 10


@pytest.mark.parametrize(
    ("options", "noes", "cutoffs"),
    [
        ("--preset muon", 10, "20,0"),
        ("--preset muon --retire adaptive", 9, "10,0"),
        ("--task tag --classes muon,non-muon --votes 10 --retire adaptive", 3, "20,0"),
    ],
)
def test_a_low_cutoff_is_not_refused_where_the_votes_are_clear(db, tmp_path, options, noes, cutoffs):
    crowdcut("create_project", "clear", *options.split())
    rows = [f"{n},10,0" if n < 10 else f"{n},0,{noes}" for n in range(60)]
    file = write(tmp_path / "tallies.csv", "\n".join(["image,muon,non-muon", *rows]))
    crowdcut("import_votes", "clear", file, "--create-missing")

    made = crowdcut("make_labels", "clear", "low", "--cutoffs", cutoffs)

    assert made["counts"] == {"muon": 10, "non-muon": 50}


def test_archived_images_stay_out_of_new_label_sets(faint_rings):
    before = crowdcut("make_labels", "faint", "before", "--cutoffs", "50,0")
    archive_image(faint_rings.label_sets.get().labels.first().image)

    after = crowdcut("make_labels", "faint", "after", "--cutoffs", "50,0")

    assert (after["counts"]["ring"], after["unlabelled"]) == (before["counts"]["ring"] - 1, before["unlabelled"])


def test_simulated_volunteers_stop_when_an_image_retires(db, tmp_path):
    project = create_project("pets", kind="tag", classes=["cat", "dog"], votes_needed=10, retirement="adaptive")
    rows = [f"{image.name},{project.classes[image.pk % 2]}" for image in add_pictures(project, 60)]
    crowdcut("import_labels", "pets", "truth", write(tmp_path / "truth.csv", "\n".join(["image,label", *rows])))

    counted = crowdcut("simulate_volunteers", "pets", "--truth", "truth")["counted"]

    assert 3 * 60 < counted == project.votes.count() < 5 * 60
    assert (project.images.filter(retired=True).count(), CrowdFit.objects.count()) == (60, 1)
    assert_consistent(project)


def imported(slug, votes, truth):
    crowdcut("import_votes", slug, votes, "--create-missing")
    crowdcut("import_labels", slug, "truth", truth)
    return slug


def test_the_command_scores_both_rules_and_changes_nothing(db, tmp_path):
    answers = {"clear": "a" * 12, "tied": "ab" * 5, "turns": "aaa" + "b" * 7, "unknown": "b" * 4}
    rows = [f"{image},{image}{who},{label}" for image, labels in answers.items() for who, label in enumerate(labels)]
    imported(
        "past",
        write(tmp_path / "votes.csv", "\n".join(["image,volunteer,label", *rows])),
        write(tmp_path / "truth.csv", "image,label\nclear,a\ntied,b\nturns,b"),
    )

    rules = crowdcut("replay_retirement", "past", "--truth", "truth")["rules"]
    without_truth = crowdcut("replay_retirement", "past", "--votes", 3)

    assert rules["fixed"] == {"votes_per_image": 10, "accuracy": pytest.approx(2.5 / 3), "recall": {"a": 1, "b": 0.75}}
    assert (rules["adaptive"]["votes_per_image"] < 6, rules["adaptive"]["recall"]["a"]) == (True, 1)
    assert (without_truth["images"], without_truth["rules"]["fixed"]["recall"]) == (3, {"a": 1, "b": 0.5})
    assert (find_project("past").is_adaptive, CrowdFit.objects.count()) == (False, 0)


def test_tallies_cannot_be_replayed(faint_rings):
    with pytest.raises(CommandError, match="no votes to replay"):
        crowdcut("replay_retirement", "faint")


def test_real_crowds_need_half_the_votes_for_labels_as_good(db, test_data):
    folder = test_data / "votes"
    with (folder / "retirement-baselines.csv").open() as file:
        baselines = list(csv.DictReader(file))
    outcomes = []
    for baseline in baselines:
        slug = imported(baseline["set"], folder / baseline["set"] / "votes.csv", folder / baseline["set"] / "truth.csv")

        result = crowdcut("replay_retirement", slug, "--truth", "truth")

        fixed, adaptive = result["rules"]["fixed"], result["rules"]["adaptive"]
        assert f"{fixed['votes_per_image']:.2f}" == baseline["fixed_votes"]
        assert f"{100 * fixed['accuracy']:.2f}" == baseline["fixed_accuracy"]
        assert adaptive["accuracy"] >= fixed["accuracy"] - 0.015, slug
        for name, images in result["counts"].items():
            if images == min(result["counts"].values()):
                assert adaptive["recall"][name] >= fixed["recall"][name] - 0.02, slug
        outcomes.append((adaptive["votes_per_image"], adaptive["accuracy"] - fixed["accuracy"]))
    votes, gain = map(mean, zip(*outcomes, strict=True))
    assert (len(outcomes), votes <= 5, gain >= 0) == (6, True, True)
