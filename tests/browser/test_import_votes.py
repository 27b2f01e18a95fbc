from playwright.sync_api import expect

from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from tests.annotate.exported import answer, classification, tallies, write_classifications


def test_staff_take_a_zooniverse_export_from_upload_to_votes(
    open_page, staff, credo_project, size, assert_accessible, tmp_path
):
    others = [answer("Yes", "T1", "Is the picture sharp?"), answer([{"x": 1, "tool": 0}], "T2", "Mark its centre")]
    rows = [
        classification(n, "v", n, answer(said, wording="What is it?"), *others)
        for n, said in enumerate(["Dot", "track"])
    ]
    page = open_page(size, user=staff)

    def press(name):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        run(claim_job(Job.objects.get(state="queued").pk))
        page.reload()

    page.goto("/studio/projects/hits/import/votes/")
    page.get_by_label("File of votes").set_input_files(write_classifications(tmp_path / "export.csv", rows))
    press("Upload and check")
    expect(page.get_by_label("Mark its centre")).to_be_disabled()
    page.get_by_label("What is it?").check()
    page.get_by_label("Votes on images that the project lacks").select_option("create")
    press("Check again")
    page.get_by_label("Dot", exact=True).select_option(label="spot")
    press("Check again")
    assert_accessible(page)
    press("Import now")

    expect(page.get_by_text("The import is done")).to_be_visible()
    assert tallies(credo_project) == {"0": "0,1", "1": "0,0,1"}
