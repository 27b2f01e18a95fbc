"""Label sets from a table (image,label), or from a folder with a subfolder per class."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from aggregate.label_sets import add_missing_labels, check_name, summary_of
from aggregate.models import LabelSet
from annotate.classes import Category, all_categories, named_categories, rest_of
from annotate.importers.ballots import EXAMPLES
from annotate.importers.names import AnswerMap, Columns, ImageFinder
from annotate.importers.starting import REPORT_EVERY_ROWS, create_import_job, with_findings
from annotate.models import Project
from annotate.projects import find_project
from files import sources
from files.errors import InputError
from files.folders import has_image_extension, list_members
from files.tables import fold
from jobs.models import Job
from jobs.running import Claim

# Where a label stands, the names that its image may have, and the label.
Entry = tuple[str, list[str], str]


@dataclass
class LabelOptions:
    name: str
    skip_unknown: bool = False
    renames: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)


def start_label_import(
    project: Project,
    source: sources.Source,
    options: LabelOptions,
    *,
    background: bool,
    dry_run: bool = False,
    asking: bool = False,
) -> Job:
    """With `asking`, a dry run ends with what there is to choose, where it would otherwise fail."""
    if not project.label_sets.filter(name=options.name).exists():
        check_name(project, options.name)
    arguments = {
        "slug": project.slug,
        "source": source,
        "options": asdict(options),
        "dry_run": dry_run or asking,
        "asking": asking,
    }
    return create_import_job(import_labels, arguments, what="labels", scope=project.scope, background=background)


def import_labels(
    claim: Claim, *, slug: str, source: sources.Source, options: dict[str, Any], dry_run: bool, asking: bool
) -> dict[str, Any]:
    project, chosen = find_project(slug), LabelOptions(**options)
    answers = AnswerMap(
        chosen.renames,
        [category.name for category in all_categories(project).values()],
        suggested=[category.name for category in named_categories(project)],
        asking=asking,
        may_add_classes=project.kind == Project.Kind.TAG,
    )

    def work(findings: dict[str, Any]) -> dict[str, Any]:
        with sources.opened(source) as file:
            entries = _from_folder(file) if file.path.is_dir() else _from_table(file, chosen.columns, findings)
            tracked = claim.track(entries, "Checking the file", every=REPORT_EVERY_ROWS)
            labels, left_out = _match(project, tracked, answers, skip_unknown=chosen.skip_unknown)
        left_out |= answers.check_renames()
        if not labels:
            raise InputError(f"{file.name} labels none of the project's images.")
        claim.report("Comparing labels" if dry_run else "Storing labels")
        saved = _save(project, chosen.name, labels, file.name, dry_run)
        return {**saved, **left_out, "dry_run": dry_run}

    return with_findings(work, answers) if asking else work({})


def _match(
    project: Project, entries: Iterator[Entry], answers: AnswerMap, *, skip_unknown: bool
) -> tuple[dict[int, Category], dict[str, Any]]:
    categories, finder = all_categories(project), ImageFinder(project)
    labels: dict[int, Category] = {}
    left_out = Counter(dropped=0, skipped=0, blank=0)
    unknown: list[str] = []
    for place, spellings, answer in entries:
        try:
            if not answer:
                left_out["blank"] += 1
            elif (label := answers.translate(answer)) is None:
                left_out["dropped"] += 1
            elif (image := _find(finder, spellings)) is None:
                if not skip_unknown:
                    advice = "Import the images first, or add --skip-unknown to leave it out."
                    raise InputError(f"the project has no image {spellings[0]!r}. {advice}")
                left_out["skipped"] += 1
                unknown = [*unknown, spellings[0]][:EXAMPLES]
            elif labels.setdefault(image, categories[fold(label)]).name != label:
                raise InputError(f"{spellings[0]!r} is both {labels[image].name} and {label}. Keep one.")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return labels, {**left_out, "unknown_images": unknown}


def _save(project: Project, name: str, labels: dict[int, Category], file_name: str, dry_run: bool) -> dict[str, Any]:
    present = set(labels.values())
    # A lone class gets its counterpart, so that messages can say what is missing.
    lone = [category for category in present if len(present) == 1 and len(category.members) < len(project.classes)]
    label_set, added = add_missing_labels(
        project,
        name,
        labels,
        source=LabelSet.Source.FILE,
        origin={"method": "import", "file": file_name, "description": f"Imported from {file_name}."},
        always=[rest_of(project, one) for one in lone],
        dry_run=dry_run,
    )
    return {**summary_of(label_set), "added": added}


def _from_table(file: sources.Opened, chosen: dict[str, str], findings: dict[str, Any]) -> Iterator[Entry]:
    columns = Columns(file, chosen)
    findings["columns"] = columns.table.header
    for line, (image, label) in columns.table.rows([columns.require("image"), columns.require("label")]):
        yield columns.table.place(line), [image], label


def _find(finder: ImageFinder, spellings: list[str]) -> int | None:
    """A table gives one spelling. A file gives its path with and without the class's folder."""
    image = next(filter(None, map(finder.find, spellings)), None)
    return finder.at_end_of(spellings[-1]) if image is None and len(spellings) > 1 else image


def _from_folder(folder: sources.Opened) -> Iterator[Entry]:
    for member in list_members(folder.path):
        label, slash, below = member.name.partition("/")
        if slash and has_image_extension(below):
            yield f"{folder.name}/{member.name}", [member.name, below], label
