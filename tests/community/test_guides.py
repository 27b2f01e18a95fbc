import gzip

import pytest
from django.conf import settings

from annotate.projects import create_from_preset
from community.guides import MAX_PICTURES, guide_of
from community.pictures import picture_of
from files.images import decode
from tests.community.cast import client_of, person, pets, truth, work
from tests.support import crowdcut, write

pytestmark = pytest.mark.django_db
GUIDE = "/studio/projects/pets/guide/"


def titles(project):
    return [str(step.title) for step in guide_of(project).steps]


@pytest.mark.parametrize("preset", settings.CROWDCUT_PRESETS)
def test_a_preset_comes_with_a_guide_and_simulated_examples_before_it_has_images(client, preset):
    project = create_from_preset("new", preset)
    guide = guide_of(project)
    keys = {key for section in (*guide.steps, *guide.classes) for key in section.pictures}

    drawn = {decode(client.get(picture_of(project, key).url).content).picture.tobytes() for key in keys}

    assert all(entry.text and entry.pictures for entry in guide.classes)
    assert len(drawn) == len(keys)
    assert "These examples are simulated." in client.get("/projects/new/").text


def test_a_project_from_scratch_gets_the_tutorial_for_its_kind_of_task():
    assert titles(pets(images=0))[0] == "Mark the exceptions"
    assert titles(pets("tagged", images=0, kind="tag", grid=None))[0] == "Choose a class"


def test_staff_edit_the_story_and_their_text_stays_text(staff_client):
    pets()
    staff_client.post(GUIDE, {"title": "Pets", "question": "Cats?", "story": "<b>One</b>\r\n\r\nTwo"})
    staff_client.post(f"{GUIDE}classes/0/", {"text": "<i>Whiskers</i>"})

    text = staff_client.get("/projects/pets/").text

    assert "<p>&lt;b&gt;One&lt;/b&gt;</p>\n\n<p>Two</p>" in text
    assert "&lt;i&gt;Whiskers" in text
    assert "&lt;i&gt;Whiskers" in staff_client.get("/projects/pets/label/").text


def test_volunteers_cannot_edit_the_guide():
    pets(images=0)
    client = client_of(person("one"))

    for path in ("", "steps/0/", "steps/0/move/", "classes/0/"):
        assert client.post(GUIDE + path, {"title": "Mine"}).status_code == 403


def test_staff_add_move_and_remove_steps(staff_client):
    project = pets(images=0)

    staff_client.post(f"{GUIDE}steps/2/", {"title": "Welcome"})
    staff_client.post(f"{GUIDE}steps/2/move/", {"to": 0})
    staff_client.post(f"{GUIDE}steps/2/move/", {})

    assert titles(project) == ["Welcome", "Mark the exceptions"]
    assert staff_client.get(f"{GUIDE}steps/3/").status_code == 404


def test_editing_a_presets_guide_keeps_the_drawings_that_stay_ticked(staff_client, credo_project):
    staff_client.post("/studio/projects/hits/guide/classes/0/", {"text": "A dot.", "pictures": ["spot-1", "spot-99"]})

    spot, track, *_ = guide_of(credo_project).classes
    assert (spot.text, spot.pictures) == ("A dot.", ["spot-1"])
    assert len(track.pictures) == 4


def test_examples_come_from_the_project_and_are_few(staff_client):
    project, foreign = pets(), pets("other", images=1).images.get()
    own = [image.pk for image in project.images.all()]

    staff_client.post(f"{GUIDE}classes/1/", {"pictures": [own[0], foreign.pk]})
    refusal = staff_client.post(f"{GUIDE}classes/1/", {"pictures": own[: MAX_PICTURES + 1]})

    assert "Choose at most" in refusal.text
    assert guide_of(project).classes[1].pictures == [own[0]]


def test_candidates_of_a_label_set_or_the_votes_come_first(staff_client, tmp_path):
    project = pets()
    work(project, person("one"))
    labelled = next(image for image in project.images.all() if truth(image.pk) == "dog")
    crowdcut("import_labels", "pets", "known", write(tmp_path / "known.csv", f"image,label\n{labelled.name},cat\n"))

    first, *others = [image for image, *_ in staff_client.get(f"{GUIDE}classes/0/").context["candidates"]]

    assert first == labelled
    assert [truth(image.pk) for image in others] == ["cat"] * 4 + ["dog"] * 11


def test_help_adds_at_most_two_kilobytes_to_the_labelling_page():
    files = (settings.ASSETS_DIR / "static/community").glob("help.*")

    assert 0 < sum(len(gzip.compress(path.read_bytes())) for path in files) <= 2000
