"""The labelling page as a volunteer works it, with a finger on a phone and a mouse on a desktop."""

from contextlib import contextmanager

from playwright.sync_api import expect

from annotate.models import Task, Vote
from annotate.projects import create_from_preset, create_project
from people.models import User
from tests.support import add_pictures

MUON, OTHER = "muon", "non-muon"
DOUBLE_TAP_MS = 500
# A task other than `before` takes answers, or the page says why there is none.
MOVED_ON = """before => {
    const { state, task } = document.getElementById("label").dataset;
    if (state !== "task") return state !== "loading";
    return task !== before && !document.querySelector("[data-answers][aria-disabled=true]");
}"""
OUTBOX_IS_EMPTY = "() => !Object.keys(localStorage).some((key) => key.startsWith('crowdcut:outbox:'))"


class LabellingPage:
    """Uses only the browser, so it also works against a site in another process."""

    def __init__(self, page):
        self.page = page
        self._last_pressed = None
        self.touch = page.evaluate("navigator.maxTouchPoints > 0")
        self.cells = page.locator("#grid").get_by_role("checkbox")
        self.announcements = page.locator("#announcements")
        self.trouble = page.locator("#trouble")
        self.feedback = page.locator("#feedback")

    def open(self, slug):
        self.page.goto(f"/projects/{slug}/label/")
        return self.ready()

    def reload(self):
        self.page.reload()
        return self.ready()

    def ready(self, before=None):
        self.page.wait_for_function(MOVED_ON, arg=before)
        return self

    @property
    def state(self):
        return self.page.locator("#label").get_attribute("data-state")

    @property
    def task_id(self):
        return self.page.locator("#label").get_attribute("data-task")

    @property
    def shown_classes(self):
        """The class written under each cell."""
        return self.cells.locator(".class-name").all_text_contents()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, control):
        if self.touch and str(control) == self._last_pressed:
            self.page.wait_for_timeout(DOUBLE_TAP_MS)  # Else it may count as a double tap, which answers nothing.
        self._last_pressed = str(control)
        control.tap() if self.touch else control.click()

    @contextmanager
    def moving_on(self):
        """Wait afterwards for another task, or for the reason why there is none."""
        before = self.task_id
        yield
        self.ready(before)

    def choose_majority(self, answer):
        self.press(self.page.get_by_role("radio", name=answer, exact=True))

    def mark(self, *positions):
        for position in positions:
            self.press(self.cells.nth(position))

    def send(self):
        with self.moving_on():
            self.press(self.page.locator("#send"))

    def answer(self, name):
        """Press a button that answers at once: a class, “Can’t tell”, “All muon”."""
        with self.moving_on():
            self.press(self.button(name))

    def answer_by_key(self, key):
        with self.moving_on():
            self.page.keyboard.press(key)

    def undo(self):
        with self.moving_on():
            self.press(self.button("Undo"))

    def choose_from_menu(self, words):
        if self.button("Menu").is_visible():
            self.press(self.button("Menu"))
        self.press(self.page.locator("#site-menu").get_by_text(words))

    def wait_until_sent(self):
        self.page.wait_for_function(OUTBOX_IS_EMPTY)

    def expect_announced(self, words):
        expect(self.announcements).to_contain_text(words)


# These need the test's own database.


def grid_project(images, **changes):
    project = create_from_preset("rings", "muon", **changes)
    add_pictures(project, images)
    return project


def tag_project(images, classes=None, **changes):
    if classes:
        project = create_project("hits", kind="tag", classes=classes, votes_needed=5, **changes)
    else:
        project = create_from_preset("hits", "credo", **changes)
    add_pictures(project, images)
    return project


def start_labelling(open_page, size, project, name="volunteer", **options):
    user = User.objects.get_or_create(username=name)[0]
    return LabellingPage(open_page(size, user=user, **options)).open(project.slug)


def images_of(task_id):
    return Task.objects.get(pk=task_id).image_ids


def counted_votes(project):
    """{image id: class, or None for an abstention}, where one volunteer has voted."""
    votes = list(project.votes.filter(status=Vote.Status.COUNTED).values_list("image", "label"))
    assert len(votes) == len(dict(votes))
    return {image: None if label is None else project.classes[label] for image, label in votes}


def votes_on(project, task_id):
    """The counted votes on a task's images in the order shown, with "-" where there is none."""
    votes = counted_votes(project)
    return [votes.get(image, "-") for image in images_of(task_id)]
