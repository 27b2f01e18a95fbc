import numpy as np
import polars as pl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from annotate.models import Project
from files import limits, parquet, storage
from files.images import decode
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from tests.support import add_pictures, api_client, assert_consistent, crowdcut, png, write
from tests.veritas.recorded import VERITAS, camera_text, csv_text, rings
from veritas.core.camera import hexagonal_camera
from veritas.core.drawing import draw
from veritas.events import formats
from veritas.events.store import find_camera, stream_events
from veritas.models import Event

CHARGES, CLEANED = rings(5)
NAMES, TELESCOPES = [10, 11, 12, 13, 14], [1, 2, 1, 2, 1]
TEXT = csv_text(CHARGES, names=NAMES)
COLUMNS = {"image": NAMES, "telescope": TELESCOPES} | {f"q{pixel}": column for pixel, column in enumerate(CHARGES.T)}
MATRIX = np.column_stack([NAMES, TELESCOPES, CHARGES])
RECORDS = np.array(
    list(zip(map(str, NAMES), TELESCOPES, CHARGES, strict=True)),
    [("image", "S2"), ("telescope", int), ("charges", ">f4", 499)],
)
SMALL = hexagonal_camera(pitch_deg=0.1, radius_deg=0.1)
PAGE, API = "/studio/projects/rings/camera/", "/api/v1/projects/rings/events/"

pytestmark = pytest.mark.usefixtures("muon_project")


@pytest.fixture(autouse=True)
def _several_chunks(monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_CHARGES", 2 * 499)
    monkeypatch.setattr(parquet, "MOST_ROWS", 3)


@pytest.fixture
def load(tmp_path):
    """Import a text, or what a function writes to an open file."""

    def load(content, *options, camera=None):
        with (tmp_path / "events.dat").open("wb") as file:
            content(file) if callable(content) else file.write(content.encode())
        more = ["--camera", write(tmp_path / "camera.csv", camera)] if camera else []
        return crowdcut("import_events", "rings", tmp_path / "events.dat", *options, *more)

    return load


def stored():
    (events,) = stream_events(Project.objects.get())
    return events


def names():
    return list(Project.objects.get().images.order_by("pk").values_list("name", flat=True))


def picture(image):
    return np.asarray(decode(storage.read(image.file)).picture)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "Run 7\n" + TEXT.upper().replace(",", ";").replace(".", ",").replace("NAN", ""),
        lambda file: pl.DataFrame(dict(reversed(COLUMNS.items()))).fill_nan(None).write_parquet(file),
        lambda file: np.savetxt(file, MATRIX, ["%d", *["%e"] * 500], ",", header=",".join(COLUMNS)),
        lambda file: np.save(file, MATRIX),
        lambda file: np.save(file, RECORDS),
        lambda file: np.savez(file, MATRIX),
        lambda file: np.savez_compressed(file, image=NAMES, telescope=TELESCOPES, charges=np.asfortranarray(CHARGES)),
    ],
    ids=["csv", "spreadsheet", "parquet", "savetxt", "matrix", "records", "packed-matrix", "arrays"],
)
def test_every_format_gives_the_same_events(load, content):
    result = load(content)

    assert (result["added"], names()) == (5, list(map(str, NAMES)))
    assert stored().telescopes.tolist() == list(map(str, TELESCOPES))
    assert np.array_equal(stored().charges_pe, CHARGES, equal_nan=True)
    assert np.isnan(CHARGES).any()


def test_bare_charges_are_named_after_their_file(load):
    load(lambda file: np.save(file, CHARGES[:2]), "--prefix", "night/")

    assert names() == ["night/events-000000", "night/events-000001"]


def test_events_are_cleaned_at_the_given_noise_and_drawn_for_volunteers(load, muon_project):
    load(TEXT, "--noise", 1.5)

    images = muon_project.images.filter(available=True).order_by("pk")
    assert np.array_equal(list(map(picture, images)), draw(CLEANED, VERITAS))
    assert images[1].metadata == {"telescope": "2"}
    assert_consistent(muon_project)


def test_the_noise_is_measured_and_cleaned_events_are_left_as_they_are(load):
    result = load(csv_text(np.vstack([CHARGES, CLEANED])))

    assert stored().noise_pe[:5] == pytest.approx(1.5, rel=0.15)
    assert np.array_equal(stored().cleaned_pe[5:], CLEANED)
    assert result["not_cleaned"] == 5


def test_importing_again_adds_only_what_is_missing_in_whatever_format(load):
    load(csv_text(CHARGES[:3].astype(float).round(3), names=NAMES[:3]))
    Event.objects.filter(image__name="12").delete()  # As a crash between the picture and its charges leaves it.

    first, second = load(lambda file: np.save(file, MATRIX)), load(TEXT + TEXT)

    assert [(result["added"], result["already_there"]) for result in (first, second)] == [(3, 2), (0, 10)]
    assert len(stored()) == len(names()) == 5


def test_an_image_that_has_a_picture_keeps_it_and_gains_its_charges(load, muon_project):
    (image,) = add_pictures(muon_project, {"10": png()})

    assert load(TEXT)["kept_pictures"] == 1
    assert muon_project.images.get(name="10", event__isnull=False).file == image.file


def test_a_name_is_not_given_to_another_event(load):
    load(csv_text(CHARGES[:1], names=["14"]))

    with pytest.raises(CommandError, match="line 6: the project has another event under the name '14'"):
        load(TEXT)
    assert names() == ["14"]
    assert load(TEXT, "--prefix", "b-")["added"] == 5


def last_cell(cell):
    return TEXT.rpartition(",")[0] + cell + "\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (last_cell(",bright"), "line 6: q498 is 'bright'"),
        (last_cell(",inf"), "line 6: q498 is inf"),
        (last_cell(",70000"), "line 6: q498 is 70000"),
        (last_cell(""), "line 6: the row has 500 cells"),
        (csv_text(CHARGES, names=[*NAMES[:4], 10]), r"line 6: '10' also names another event \(events.dat, line 2\)"),
        (csv_text(CHARGES, names=[*NAMES[:4], "Total"]), "line 6: 'Total' looks like a spreadsheet's summary"),
        (csv_text(CHARGES, names=[*NAMES[:4], ""]), "line 6: the image's name is empty"),
        (csv_text(CHARGES, telescopes=[*TELESCOPES[:4], "T" * 21]), "line 6: the telescope must be at most 20"),
        (csv_text(CHARGES[:, :7]), "has 7 charges for each event, but the camera has 499 pixels"),
        (TEXT.replace("q0,", "q499,"), "no column q0"),
        (TEXT.replace("image", "picture"), "no column image"),
        (TEXT.splitlines()[0], "holds no events"),
        (lambda file: np.save(file, CHARGES.astype(object)), "no Python objects"),
        (lambda file: np.save(file, CHARGES[0]), "needs a row of charges for each event"),
        (lambda file: np.save(file, MATRIX + 0.5), "not exact whole numbers"),
        (lambda file: (np.save(file, CHARGES), file.truncate(5000)), "cannot be read"),
        (lambda file: (np.savez(file, CHARGES), file.truncate(5000)), "damaged or cut-off"),
        (lambda file: np.savez(file, image=NAMES[:4], charges=CHARGES), r"image has the shape \(4,\)"),
        (lambda file: np.savez(file, NAMES, CHARGES), "no array called charges"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_a_fault_anywhere_is_named_and_nothing_is_imported(load, muon_project, content, cause):
    with pytest.raises(CommandError, match=cause):
        load(content)

    assert (names(), find_camera(muon_project.pk)) == ([], None)


def test_arrays_that_unpack_past_the_limit_are_refused(load, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_ALLOWANCE_BYTES", 0)

    with pytest.raises(CommandError, match="would unpack to more"):
        load(lambda file: np.savez_compressed(file, charges=np.zeros((500, 499))))


def test_a_project_keeps_the_camera_of_its_first_import(load):
    header, *rows = camera_text(SMALL).splitlines()
    numbered = "\n".join([f"pixel,{header}", *reversed([f"{pixel},{row}" for pixel, row in enumerate(rows)])])

    load(csv_text(CHARGES[:, :7]), camera=numbered)
    load(csv_text(CHARGES[:, 7:14]), "--prefix", "b-")

    assert stored().camera.same_as(SMALL)
    assert len(stored()) == 10
    with pytest.raises(CommandError, match="another camera, with 7 pixels"):
        load(TEXT, camera=camera_text(VERITAS))
    with pytest.raises(CommandError, match="another camera"):
        crowdcut("simulate_muons", "rings", "--images", 1)


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ("x_mm,y_mm\n0,0\n31,0\n15,27\n", "needs the columns x_deg and y_deg"),
        ("x,y\n0,0\n31,0\n15,27\n", "Give degrees"),
        ("x,y\n0,0\n", "from 3 to 20,000"),
        ("x,y\n0,0\n1,\n0,1\n", "line 3: a number is missing"),
        ("x,y\n0,0\n1,0\n0,1\n1,0\n1,1\n", "line 5: this pixel lies on top of the one in line 3"),
        ("pixel,x,y\n0,0,0\n1,1,0\n1,0,1\n", "no number twice"),
    ],
)
def test_a_faulty_camera_table_is_refused(load, camera, cause):
    with pytest.raises(CommandError, match=cause):
        load(TEXT, camera=camera)


def test_simulated_images_are_drawings_of_their_stored_charges(muon_project):
    crowdcut("simulate_muons", "rings", "--images", 30, "--light", "T2=0.8")

    pictures = list(map(picture, muon_project.images.order_by("pk")))
    assert np.array_equal(pictures, draw(stored().cleaned_pe, VERITAS))
    assert set(stored().telescopes) == {"1", "2", "3", "4"}
    assert "light2x0.8" in names()[0]


@pytest.mark.parametrize(("light", "cause"), [("5=0.8", "no simulated telescope"), ("2=80", "factor"), ("2", "2=0.8")])
def test_a_loss_of_light_needs_a_telescope_and_a_factor(light, cause):
    with pytest.raises(CommandError, match=cause):
        crowdcut("simulate_muons", "rings", "--images", 1, "--light", light)


def work():
    return run(claim_job(Job.objects.get(state="queued").pk))


def uploads():
    files = {"file": csv_text(CHARGES[:, :7], telescopes=["<b>"] * 5), "camera": camera_text(SMALL)}
    return {field: SimpleUploadedFile(f"{field}.csv", text.encode()) for field, text in files.items()}


def test_staff_import_events_on_the_camera_page(staff_client):
    assert PAGE in staff_client.get("/studio/projects/rings/").text

    job_page = staff_client.post(PAGE, uploads() | {"noise": "2"}).url
    work()

    assert "<dd>5</dd>" in staff_client.get(job_page).text
    assert "&lt;b&gt;" in staff_client.get(PAGE).text
    assert stored().noise_pe.tolist() == [2] * 5


def test_staff_simulate_events_on_the_camera_page(staff_client):
    form = {"images": 3, "muon_share": 0.5, "seed": 1, "truth": "known", "telescope": "3", "light": 0.9}

    assert "factor" in staff_client.post(f"{PAGE}simulate/", form | {"light": 90}).text
    job_page = staff_client.post(f"{PAGE}simulate/", form).url
    work()

    assert "label set known" in staff_client.get(job_page).text
    assert names()[0] == "simulated-events-seed1-light3x0.9-share0.5-000000.png"


def test_the_api_imports_and_counts_events_for_staff_only():
    staff = api_client("admin", staff=True)

    assert api_client("volunteer").post(API, uploads(), format="multipart").status_code == 403
    assert staff.get(API).json()["pixels"] is None
    assert staff.post(API, uploads(), format="multipart").status_code == 202
    work()

    summary = staff.get(API).json()
    assert (summary["pixels"], summary["telescopes"]) == (7, [{"telescope": "<b>", "events": 5}])


def test_the_api_simulates_events():
    reply = api_client("admin", staff=True).post(f"{API}simulate/", {"images": 3, "light": {"2": 0.8}}, format="json")

    assert (reply.status_code, work()["added"], len(stored())) == (202, 3, 3)


def test_a_project_of_another_kind_has_no_camera_tab(staff_client, credo_project):
    assert "/camera/" not in staff_client.get("/studio/projects/hits/").text
