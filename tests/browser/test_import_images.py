from playwright.sync_api import expect

from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from tests.support import png

DROP = """(zone, files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""


def test_staff_drop_images_and_learn_which_were_refused(open_page, staff, credo_project, size, assert_accessible):
    page = open_page(size, user=staff)
    page.goto("/studio/projects/hits/import/")
    submit = page.get_by_role("button", name="Import", exact=True)
    submit.click()
    expect(page.get_by_role("alert")).to_have_text("Give images, a manifest, or both.")
    assert_accessible(page)

    files = {"a.png": png(0), "b.png": png(1), "long" * 30 + ".png": b"words", "manifest.csv": b"image,x\na.png,1\n"}
    page.locator(".drop-zone").first.evaluate(DROP, [[name, list(data)] for name, data in files.items()])
    submit.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    run(claim_job(Job.objects.get().pk))

    expect(page.get_by_text("long.png is not an image")).to_be_visible(timeout=20_000)
    assert_accessible(page)
    assert credo_project.images.get(name="a.png").metadata["x"] == "1"
