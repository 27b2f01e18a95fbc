from playwright.sync_api import expect

from annotate.projects import create_from_preset
from mlrun.services import start_training
from tests.support import add_pictures, crowdcut, write


def test_a_training_without_a_worker_says_what_to_do_and_can_be_cancelled(
    open_page, size, staff, tmp_path, assert_accessible
):
    page = open_page(size, user=staff)
    project = create_from_preset("rings", "muon")
    add_pictures(project, 12)
    rows = "".join(f"{number},{project.classes[number % 2]}\n" for number in range(12))
    crowdcut("import_labels", "rings", "labels", write(tmp_path / "labels.csv", "image,label\n" + rows))
    run = start_training(project.label_sets.get())

    page.goto(f"/studio/projects/rings/runs/{run.pk}/")

    expect(page.get_by_role("alert")).to_contain_text("No worker is running")
    assert_accessible(page)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("main")).to_contain_text("This job was cancelled.")
