import numpy as np
from django.utils import timezone

from aggregate import vote_arrays
from aggregate.core.consensus import shrunk
from aggregate.vote_arrays import load_votes
from annotate.desk import participation_of
from annotate.exclusion import set_excluded
from annotate.gold import set_gold
from annotate.models import GoldAnswer, Image
from people.models import Volunteer
from tests.support import add_pictures, crowdcut, write

VOTES = "image,volunteer,label\n0,ann,spot\n0,bob,worm\n1,bob,abstain\n1,ann,track\n2,cyd,artefact\n"


def rows_of(loaded):
    images = dict(Image.objects.values_list("pk", "name"))
    names = dict(Volunteer.objects.values_list("pk", "name"))
    votes = loaded.votes
    columns = loaded.image_ids[votes.image], loaded.volunteer_ids[votes.volunteer], votes.label
    return [(images[image], names[volunteer], label) for image, volunteer, label in zip(*columns, strict=True)]


def test_votes_come_in_their_order_without_excluded_volunteers_and_archived_images(
    credo_project, tmp_path, monkeypatch
):
    monkeypatch.setattr(vote_arrays, "IDS_PER_QUERY", 2)
    add_pictures(credo_project, 4)
    assert load_votes(credo_project).votes.images == 0
    crowdcut("import_votes", "hits", write(tmp_path / "votes.csv", VOTES))
    ann = [("0.png", "ann", 0), ("1.png", "ann", 1)]
    assert rows_of(load_votes(credo_project)) == [
        *(ann[0], ("0.png", "bob", 2), ("1.png", "bob", -1), ann[1], ("2.png", "cyd", 3))
    ]

    set_excluded(credo_project, Volunteer.objects.get(name="bob"), True)
    Image.objects.filter(name="2.png").update(withheld=Image.Withheld.ARCHIVED)
    assert rows_of(load_votes(credo_project)) == ann


def test_an_images_latest_imported_tally_joins_its_single_votes(credo_project, tmp_path):
    add_pictures(credo_project, 4)
    crowdcut("import_votes", "hits", write(tmp_path / "votes.csv", VOTES))
    for rows in ["0,9,9,0,0\n", "0,1,2,0,0\n3,0,0,0,4\n"]:
        crowdcut("import_votes", "hits", write(tmp_path / "tallies.csv", f"image,spot,track,worm,artefact\n{rows}"))

    assert load_votes(credo_project).votes.counts().tolist() == [[2, 2, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 4]]


def test_first_answers_to_gold_come_with_their_truth_unless_the_volunteer_is_excluded(credo_project, tmp_path):
    images = add_pictures(credo_project, 5)
    crowdcut("import_votes", "hits", write(tmp_path / "votes.csv", VOTES))
    set_gold(credo_project, {images[0].pk: [0, 1, 2], images[3].pk: [0, 1, 2], images[4].pk: [3]})
    ann, bob = Volunteer.objects.filter(name__in=["ann", "bob"]).order_by("name")
    answers = [(ann, 0, 1, 0, True), (ann, 3, 3, 0, False), (ann, 4, 0, 3, False), (ann, 4, 3, 3, True)]
    for volunteer, image, label, truth, correct in [*answers, (bob, 4, 3, 3, True)]:
        GoldAnswer.objects.create(
            participation=participation_of(credo_project, volunteer),
            image=images[image],
            label=label,
            truth=truth,
            correct=correct,
            created_at=timezone.now(),
        )
    set_excluded(credo_project, bob, True)

    votes = load_votes(credo_project).votes

    assert votes.gold.label.tolist() == [1, 3, 0]
    np.testing.assert_allclose(votes.gold.truth, [[0, 1, 0, 0], [1 / 3, 1 / 3, 1 / 3, 0], [0, 0, 0, 1]])
    assert shrunk.estimate(votes)[0, 3] == 0
