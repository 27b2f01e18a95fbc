"""Importing votes: the whole file is checked, then written in short transactions, and taken back on failure."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from django.db import transaction

from annotate.classes import ABSTAIN_WORDS, default_positive
from annotate.importers import history, label_studio, zooniverse
from annotate.importers.ballots import BallotReader, Ballots
from annotate.importers.names import AnswerMap, Columns
from annotate.importers.questions import Choice, Export, Kind, shortened
from annotate.importers.starting import create_import_job, few_collections, read_through, with_findings
from annotate.importers.storing import count_ballots, remove_import, store_ballots
from annotate.importers.subjects import read_chosen
from annotate.importers.vote_tables import read_tallies, read_votes
from annotate.models import Project, VoteImport, scope_of
from annotate.projects import check_slug, create_project, find_project
from files import sources
from files.errors import InputError
from files.tables import shape_of
from jobs.database import write_transaction
from jobs.models import Job
from jobs.running import Claim


@dataclass
class VoteOptions:
    create_missing: bool = False
    skip_unknown: bool = False
    renames: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    # For the exports of Zooniverse and Label Studio.
    workflow: str = ""
    question: str = ""
    versions: list[str] = field(default_factory=list)
    image_key: str = ""
    pool: bool = False


def start_vote_import(
    slug: str,
    source: sources.Source,
    options: VoteOptions,
    *,
    background: bool,
    dry_run: bool = False,
    asking: bool = False,
    may_make_project: bool = False,
) -> Job:
    """With `asking`, a dry run ends with what there is to choose, where it would otherwise fail."""
    check_slug(slug)
    if options.create_missing and options.skip_unknown:
        raise InputError("Unknown images can be recorded or skipped, not both. Choose one.")
    if not may_make_project:
        find_project(slug)
    arguments = {
        "slug": slug,
        "source": source,
        "options": asdict(options),
        "dry_run": dry_run or asking,
        "asking": asking,
        "may_make_project": may_make_project,
    }
    return create_import_job(
        import_votes, arguments, what="votes", scope=scope_of(slug), background=background, rollback=remove_import
    )


def import_votes(
    claim: Claim,
    *,
    slug: str,
    source: sources.Source,
    options: dict[str, Any],
    dry_run: bool,
    asking: bool,
    may_make_project: bool,
) -> dict[str, Any]:
    project = Project.objects.filter(slug=slug).first() if may_make_project else find_project(slug)
    chosen = VoteOptions(**options)
    answers = AnswerMap(
        chosen.renames,
        [*project.classes, ABSTAIN_WORDS[0]] if project else None,
        asking=asking,
        may_add_classes=project is not None and project.kind == Project.Kind.TAG,
    )
    work = partial(_Import(claim, slug, project, chosen, answers).run, source, dry_run)
    with few_collections():
        return with_findings(work, answers) if asking else work({})


@dataclass
class _Import:
    claim: Claim
    slug: str
    project: Project | None
    options: VoteOptions
    answers: AnswerMap
    choice: Choice | None = None

    def run(self, source: sources.Source, dry_run: bool, findings: dict[str, Any]) -> dict[str, Any]:
        with sources.opened(source) as file:
            ballots, remarks = self._read(file, findings)
        if not (ballots.images or ballots.tallies or ballots.left_out.total()):
            raise InputError(f"{file.name} has a header, but no votes.")
        remarks |= self.answers.check_renames()
        if dry_run:
            if self.project is None:
                with write_transaction():
                    self._make_project(ballots)
                    transaction.set_rollback(True)
            return {**count_ballots(self.claim, self.project, ballots), **remarks, "dry_run": True}
        project = self.project
        if project is None:
            with self.claim.writing():
                project = self._make_project(ballots)
                VoteImport.objects.create(project=project, job=self.claim.job, made_project=True)
        if self.choice and ballots.images:
            history.remember(self.claim, project, ballots, self.choice)
        # A job that starts again finds as known the images that it recorded itself.
        recorded = project.images.filter(job=self.claim.job).count() if self.options.create_missing else 0
        result = store_ballots(self.claim, project, ballots)
        return {**result, "new_images": result["new_images"] + recorded, **remarks, "dry_run": False}

    def _make_project(self, ballots: Ballots) -> Project:
        if len(ballots.classes) < 2:
            found = f"only the answer {ballots.classes[0]!r}" if ballots.classes else "no answer"
            raise InputError(f"The votes have {found}, and a project needs two classes. Make it with create_project.")
        # With one vote needed, every image that the file has votes for is retired.
        return create_project(
            self.slug, kind=Project.Kind.TAG, classes=ballots.classes, votes_needed=1, classes_in_order=False
        )

    def _read(self, file: sources.Opened, findings: dict[str, Any]) -> tuple[Ballots, dict[str, Any]]:
        """The reader, with every image's name, is let go before the votes are sorted and stored."""
        options = self.options
        reader = BallotReader(
            self.project, self.answers, create_missing=options.create_missing, skip_unknown=options.skip_unknown
        )
        if shape_of(file.path, file.name) == "json":
            with closing(Export(file.name, renames_uploads=True)) as export:
                self._read_export(export, label_studio.read_export(file, export), reader, findings)
            return reader.ballots, reader.remarks
        answers = [*reader.ballots.classes, *ABSTAIN_WORDS, *options.renames]
        found = Columns(file, options.columns, expected=zooniverse.REQUIRED, answers=answers)
        if zooniverse.is_export(found.table) and not options.columns:
            with closing(Export(file.name)) as export:
                self._read_export(export, zooniverse.read_export(found.table, export), reader, findings)
            return reader.ballots, reader.remarks
        findings["columns"] = found.table.header
        if options.workflow or options.question or options.versions or options.image_key:
            raise InputError(
                f"{file.name} is read as a plain table, and --workflow, --question, --versions and --image-key "
                "are for the exports of Zooniverse and Label Studio. Leave them out."
            )
        one_row_per_vote = found.find("volunteer") is not None or found.find("label") is not None
        read_through(self.claim, (read_votes if one_row_per_vote else read_tallies)(found, reader))
        return reader.ballots, reader.remarks

    def _read_export(
        self, export: Export, lines: Iterator[int], reader: BallotReader, findings: dict[str, Any]
    ) -> None:
        options, left_out = self.options, reader.ballots.left_out
        read_through(self.claim, lines)
        findings["questions"] = export.listing()
        self.choice = choice = export.choose(options.workflow, options.question, options.versions)
        question = choice.question
        names = [version.name for version in choice.versions if version.name]
        findings["chosen"] = {"workflow": question.workflow, "question": question.key, "versions": names}
        reader.remarks |= {
            **findings["chosen"],
            "wording": shortened(choice.versions[-1].wording),
            "skipped_versions": {
                version.name: version.kind.refusal or "it was not chosen"
                for version in question.in_order()
                if version not in choice.versions
            },
        }
        left_out.update(export.left_out)
        for version in question.versions.values():
            left_out.update(version.left_out if version in choice.versions else {"other_versions": version.answers})

        earlier = history.earlier_exports(self.project, self.claim.job)
        if other := history.other_question(earlier, choice):
            findings["other_question"] = other
            if not options.pool:
                raise history.refuse_to_pool(other)
        if others := [each.question for each in earlier if each.question != str(question)]:
            reader.remarks["pooled_with"] = list(dict.fromkeys(others))

        is_grid = any(version.kind is Kind.GRID for version in choice.versions)
        if is_grid and self.project and default_positive(self.project):
            for answer, name in zip([zooniverse.CLICKED, zooniverse.NOT_CLICKED], self.project.classes, strict=True):
                self.answers.assume(answer, name)
            reader.remarks["clicked"] = self.answers.translate(zooniverse.CLICKED)
        read_chosen(export, choice, reader, options.image_key, findings)
        history.mark_imported(reader.ballots, earlier, choice)
