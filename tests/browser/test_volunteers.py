from playwright.sync_api import expect

from tests.aggregate.crowds import simulate
from tests.support import crowdcut, write


def test_staff_find_a_blind_clicker_exclude_them_and_label_by_consensus(
    open_page, size, staff, credo_project, tmp_path, assert_accessible
):
    votes, _ = simulate([1, 1, 1, 3], images=150, volunteers=6, per_image=5, skill=(0.7, 0.9))
    votes.label[votes.volunteer == 0] = 3
    names = [credo_project.classes[label] for label in votes.label]
    rows = "".join(f"{i},w{v},{name}\n" for i, v, name in zip(votes.image, votes.volunteer, names, strict=True))
    table = write(tmp_path / "votes.csv", f"image,volunteer,label\n{rows}")
    crowdcut("import_votes", "hits", table, "--create-missing")
    page = open_page(size, user=staff)

    page.goto("/studio/projects/hits/volunteers/")
    page.get_by_role("link", name="Kappa").click()
    expect(page.get_by_role("columnheader", name="Kappa")).to_have_attribute("aria-sort", "ascending")
    assert_accessible(page)
    page.locator(".skills tbody a").first.click()
    expect(page.get_by_text("Nearly every image got the same answer")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Exclude…").click()
    expect(page.get_by_text(f"{(votes.volunteer == 0).sum()} retired images would reopen")).to_be_visible()
    page.get_by_role("button", name="Exclude and recount").click()
    expect(page.get_by_role("button", name="Count their votes again")).to_be_visible()

    page.get_by_role("link", name="Label sets").click()
    page.get_by_text("Make one by consensus").click()
    page.get_by_label("Name of the consensus set").fill("crowd")
    page.get_by_role("button", name="Label and freeze").click()
    expect(page.get_by_text("The label set crowd is frozen.")).to_be_visible()
