import re

import pytest

from annotate.gold import set_gold
from community.covers import cover_of
from tests.community.cast import client_of, person, pets, work
from tests.support import add_pictures

pytestmark = pytest.mark.django_db


def picture_urls(response):
    return re.findall(r'src="(/projects/[^"]+)"', response.text)


def test_an_empty_site_tells_only_staff_how_to_make_a_project(staff_client):
    assert "create_project" in staff_client.get("/").text
    assert "create_project" not in client_of(person("one")).get("/").text


def test_home_lists_what_the_person_may_see_with_open_projects_first(client):
    for status in ("paused", "live", "draft", "archived"):
        pets(status, images=1, status=status)
    member = person("one")
    pets("secret", images=1, private=True).members.add(member.user)

    def listed(visitor):
        return [card["project"].slug for card in visitor.get("/").context["cards"]]

    assert listed(client) == ["live", "paused"]
    assert listed(client_of(member)) == ["live", "secret", "paused"]


def test_a_private_projects_page_and_pictures_are_for_its_members(client):
    member = person("one")
    pets(private=True).members.add(member.user)
    pets("open")
    url = picture_urls(client_of(member).get("/projects/pets/"))[0]

    assert client_of(member).get(url)["Content-Type"] == "image/png"
    for outsider in (client, client_of(person("two"))):
        for address in ("/projects/pets/", url, url.replace("/pets/", "/open/")):
            assert outsider.get(address).status_code == 404


def test_only_the_pictures_that_a_page_shows_have_an_address(client):
    pets()
    url = picture_urls(client.get("/"))[0]

    assert client.get(re.sub(r"/(\d+)\.", lambda found: f"/{int(found[1]) + 1}.", url)).status_code == 404


def test_gold_is_never_on_the_cover():
    project = pets(images=6)
    ids = [image.pk for image in project.images.all()]
    set_gold(project, {image: [0] for image in ids[:4]})

    assert set(cover_of(project)) == set(ids[4:])


def test_the_start_button_leads_to_the_task_or_through_sign_in(client):
    pets("open", guests=True)
    pets("closed")

    assert 'href="/projects/open/label/"' in client.get("/projects/open/").text
    assert "/accounts/login/?next=%2Fprojects%2Fclosed%2Flabel%2F" in client.get("/projects/closed/").text


@pytest.mark.parametrize(
    ("status", "words"),
    [("paused", "is paused"), ("archived", "is archived"), ("draft", "is a draft"), ("live", "is finished")],
)
def test_a_project_that_takes_no_votes_says_why(staff_client, status, words):
    project = pets(votes_needed=1)
    work(project, person("one"))
    project.status = status
    project.save()

    text = staff_client.get("/projects/pets/").text

    assert words in text
    assert "/label/" not in text


def test_a_project_opens_as_soon_as_it_has_images(staff_client):
    project = pets(images=0, simulated=True)
    assert "no images to label yet" in staff_client.get("/projects/pets/").text

    add_pictures(project, 1)

    text = staff_client.get("/projects/pets/").text
    assert "Start labelling" in text
    assert "votes are simulated" in text


def test_a_finished_project_opens_again_with_new_images(staff_client):
    project = pets(votes_needed=1)
    work(project, person("one"))
    assert "is finished" in staff_client.get("/projects/pets/").text

    add_pictures(project, 1)

    assert "Start labelling" in staff_client.get("/projects/pets/").text
