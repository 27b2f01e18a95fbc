from playwright.sync_api import expect

from tests.browser.labelling import MUON, OTHER, counted_votes, grid_project, start_labelling, votes_on


def classes(usual, exception=None, *positions, count=36):
    return [exception if position in positions else usual for position in range(count)]


def touch(screen, kind, *points):
    """Put a finger down, move it or lift it, as the screen would report it."""
    fingers = [{"x": x, "y": y} for x, y in points]
    screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_in_all_five_cases_each_cell_gets_the_class_shown_under_it(open_page, size):
    project = grid_project(5 * 36 + 7)
    labelling = start_labelling(open_page, size, project)
    expected = {}

    for majority, usual, exception in [
        ("Most are muon", MUON, OTHER),
        ("No clear majority", MUON, OTHER),
        ("Most are non-muon", OTHER, MUON),
    ]:
        labelling.choose_majority(majority)
        labelling.mark(0, 14, 35, 14)
        expected[labelling.task_id] = classes(usual, exception, 0, 35)
        assert labelling.shown_classes == expected[labelling.task_id]
        expect(labelling.page.locator("#instruction")).to_contain_text(f"Mark each “{exception}”")
        labelling.send()
    for name in (MUON, OTHER):
        expected[labelling.task_id] = classes(name)
        labelling.answer(f"All {name}")

    expect(labelling.cells).to_have_count(7)
    labelling.mark(6)
    expected[labelling.task_id] = classes(OTHER, MUON, 6, count=7)
    labelling.send()

    assert labelling.state == "finished"
    assert {task: votes_on(project, task) for task in expected} == expected
    expect(labelling.page.locator("#votes")).to_have_text("Your votes: 187")


def test_marks_keep_their_meaning_through_a_change_of_majority_a_reload_and_an_undo(open_page, size):
    project = grid_project(3 * 36)
    labelling = start_labelling(open_page, size, project)
    first = labelling.task_id
    labelling.mark(2, 3)
    labelling.choose_majority("Most are muon")
    assert labelling.shown_classes == classes(MUON)
    labelling.choose_majority("Most are non-muon")
    assert labelling.reload().shown_classes == classes(OTHER, MUON, 2, 3)

    labelling.send()
    labelling.mark(9)
    labelling.wait_until_sent()
    labelling.undo()
    assert labelling.shown_classes == classes(OTHER, MUON, 2, 3)
    labelling.wait_until_sent()
    assert counted_votes(project) == {}

    labelling.mark(3)
    labelling.send()
    labelling.wait_until_sent()
    assert votes_on(project, first) == classes(OTHER, MUON, 2)
    assert labelling.shown_classes == classes(OTHER, MUON, 9)


def test_a_grid_of_another_shape_is_worked_by_keyboard_alone_and_announced(open_page, size):
    project = grid_project(24, grid=(2, 4))
    labelling = start_labelling(open_page, size, project)
    first = labelling.task_id
    labelling.expect_announced("New grid. Pictures: 8.")
    rows = [labelling.cells.nth(position).bounding_box()["y"] for position in (0, 3, 4)]
    assert rows[0] == rows[1] < rows[2]

    for key in ("1", "ArrowRight", "ArrowDown", "Space"):
        labelling.page.keyboard.press(key)
    expect(labelling.page.get_by_role("checkbox", name="Row 2, column 2: non-muon")).to_be_focused()
    expect(labelling.cells.nth(5)).to_be_checked()
    labelling.expect_announced("Row 2, column 2: non-muon")
    labelling.answer_by_key("Enter")
    labelling.expect_announced("Answered: 7 muon · 1 non-muon.")
    second = labelling.task_id
    labelling.answer_by_key("a")
    labelling.answer_by_key("u")
    labelling.answer_by_key("n")
    labelling.wait_until_sent()

    assert votes_on(project, first) == classes(MUON, OTHER, 5, count=8)
    assert votes_on(project, second) == classes(OTHER, count=8)


def test_a_cell_is_enlarged_without_being_marked_and_can_be_marked_there(open_page, size, assert_accessible):
    labelling = start_labelling(open_page, size, grid_project(72))
    page, first = labelling.page, labelling.task_id
    dialog = page.get_by_role("dialog")

    if labelling.touch:
        screen = page.context.new_cdp_session(page)
        touch(screen, "touchStart", centre(labelling.cells.nth(7)))
        expect(dialog).to_be_visible()
        touch(screen, "touchEnd")
    else:
        labelling.cells.nth(7).click(button="right")
    expect(dialog.get_by_role("heading")).to_have_text("Row 2, column 2: non-muon")
    assert page.locator("#picture").bounding_box()["width"] > 4 * labelling.cells.first.bounding_box()["width"]
    assert_accessible(page)

    labelling.press(labelling.button("Next picture"))
    labelling.press(dialog.get_by_role("checkbox", name="Mark as muon"))
    page.keyboard.press("n")
    page.keyboard.press("Escape")

    expect(labelling.cells.nth(8)).to_be_focused()
    assert (labelling.task_id, labelling.shown_classes) == (first, classes(OTHER, MUON, 8))
    labelling.press(labelling.button("Enlarge"))
    expect(dialog.get_by_role("heading")).to_have_text("Row 2, column 3: muon")


def test_a_swipe_scrolls_and_marks_nothing(open_page):
    labelling = start_labelling(open_page, "phone", grid_project(36))
    labelling.page.set_viewport_size({"width": 360, "height": 420})
    x, y = centre(labelling.cells.nth(26))
    screen = labelling.page.context.new_cdp_session(labelling.page)

    touch(screen, "touchStart", (x, y))
    for step in range(1, 9):
        touch(screen, "touchMove", (x, y - 15 * step))
    touch(screen, "touchEnd")

    labelling.page.wait_for_function("() => scrollY > 0")
    assert labelling.shown_classes == classes(OTHER)
    expect(labelling.page.get_by_role("dialog")).to_have_count(0)


def test_enter_after_a_click_on_all_sends_what_the_next_grid_shows(open_page):
    project = grid_project(72)
    labelling = start_labelling(open_page, "desktop", project)
    labelling.answer("All muon")
    second = labelling.task_id

    labelling.answer_by_key("Enter")

    labelling.wait_until_sent()
    assert votes_on(project, second) == classes(OTHER)
