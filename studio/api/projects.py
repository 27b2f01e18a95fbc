from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate.editing import edit_project
from annotate.access import managed_projects
from annotate.api import Serializer, parse
from annotate.deleting import start_deletion, unfinished_deletions
from annotate.lifecycle import set_status
from annotate.models import Project
from annotate.progress import progress_of
from annotate.projects import MAX_CLASSES, MAX_VOTES, create_from_preset, create_project
from annotate.votes_needed import change_votes_needed, effect_of
from files.errors import InputError
from studio.access import StaffView
from studio.api.fields import Body, Whole
from studio.api.jobs import JobOutput
from studio.api.paging import Listing

STATUSES = [status for status in Project.Status.values if status != Project.Status.DELETING]


class ProjectChanges(Body):
    title = serializers.CharField(required=False)
    question = serializers.CharField(required=False)
    story = serializers.CharField(required=False, allow_blank=True)
    classes = serializers.ListField(
        child=serializers.CharField(),
        max_length=MAX_CLASSES,
        required=False,
        help_text="The whole list. Once there are votes, classes can be reworded or added at the end.",
    )
    groups = serializers.DictField(
        child=serializers.ListField(child=serializers.CharField()), required=False, help_text="{group: its classes}"
    )
    grid = serializers.ListField(child=Whole(), min_length=2, max_length=2, required=False, help_text="[rows, columns]")
    guests = serializers.BooleanField(required=False)
    private = serializers.BooleanField(required=False)
    symmetric = serializers.BooleanField(required=False)
    stretch = serializers.BooleanField(required=False)


class ProjectInput(ProjectChanges):
    """A slug, and either `preset` or all of `task`, `classes` and `votes`. Other fields change what a preset sets."""

    slug = serializers.CharField()
    preset = serializers.CharField(required=False)
    task = serializers.ChoiceField(Project.Kind.values, source="kind", required=False)
    votes = Whole(source="votes_needed", required=False, help_text="The votes after which an image retires.")
    retire = serializers.ChoiceField(Project.Retirement.values, source="retirement", required=False)
    draft = serializers.BooleanField(default=False, help_text="Keep it from volunteers until it is launched.")


class ProgressOutput(Serializer):
    images = serializers.IntegerField()
    retired = serializers.IntegerField()
    open = serializers.IntegerField()
    votes = serializers.IntegerField()
    votes_missing = serializers.IntegerField()
    percent = serializers.IntegerField()


class ProjectOutput(serializers.ModelSerializer[Project]):
    status = serializers.ChoiceField(STATUSES)
    task = serializers.ChoiceField(Project.Kind.values, source="kind")
    votes = serializers.IntegerField(source="votes_needed")
    classes = serializers.ListField(child=serializers.CharField())
    groups = serializers.SerializerMethodField()
    grid = serializers.SerializerMethodField()
    progress = serializers.SerializerMethodField()

    class Meta:
        model = Project
        fields = (
            *("slug", "title", "question", "story", "preset", "status", "task", "grid", "classes", "groups", "votes"),
            *("guests", "private", "symmetric", "stretch", "simulated", "created_at", "progress"),
        )

    def get_groups(self, project: Project) -> dict[str, list[str]]:
        return {name: [project.classes[member] for member in members] for name, members in project.groups.items()}

    def get_grid(self, project: Project) -> list[int] | None:
        return [project.rows, project.columns] if project.kind == Project.Kind.GRID else None

    @extend_schema_field(ProgressOutput)
    def get_progress(self, project: Project) -> Any:
        return ProgressOutput(progress_of(project)).data


class ProjectQuery(Serializer):
    status = serializers.ChoiceField(STATUSES, required=False)


class StatusInput(Body):
    status = serializers.ChoiceField(STATUSES)


class VotesNeededInput(Body):
    votes = Whole(min_value=1, max_value=MAX_VOTES)
    dry_run = serializers.BooleanField(default=False, help_text="Only say what it would do.")


class VotesNeededOutput(Serializer):
    reopen = serializers.IntegerField(help_text="At most this many images: late votes may keep some retired.")
    retire = serializers.IntegerField()
    job = JobOutput(allow_null=True, help_text="The recount; null in a dry run.")


class DeletionQuery(Serializer):
    confirm = serializers.CharField(help_text="The project's slug, again.")


def require_admin(request: Request) -> None:
    if not request.user.is_staff:
        raise PermissionDenied("Only an admin can make and delete projects.")


class ProjectsView(Listing):
    @extend_schema(parameters=[ProjectQuery], responses=ProjectOutput(many=True))
    def get(self, request: Request) -> Response:
        """List the projects that you manage."""
        wanted = parse(ProjectQuery, request.query_params)
        return self.page(managed_projects(request.user).filter(**wanted), ProjectOutput)

    @extend_schema(request=ProjectInput, responses={201: ProjectOutput})
    def post(self, request: Request) -> Response:
        """Make a project. For admins."""
        require_admin(request)
        given = parse(ProjectInput, request.data)
        given["status"] = Project.Status.DRAFT if given.pop("draft") else Project.Status.LIVE
        if "preset" in given:
            project = create_from_preset(**given)
        elif {"kind", "classes", "votes_needed"} <= given.keys():
            project = create_project(**given)
        else:
            raise InputError("Give a preset, or all of task, classes and votes.")
        return Response(ProjectOutput(project).data, status=201)


class ProjectView(StaffView):
    @extend_schema(responses=ProjectOutput)
    def get(self, request: Request, slug: str) -> Response:
        """Read a project's settings and progress."""
        return Response(ProjectOutput(self.project).data)

    @extend_schema(request=ProjectChanges, responses=ProjectOutput)
    def patch(self, request: Request, slug: str) -> Response:
        """Change the settings that are given, all or none."""
        edit_project(self.project, **parse(ProjectChanges, request.data))
        return Response(ProjectOutput(self.project).data)

    @extend_schema(parameters=[DeletionQuery], responses={202: JobOutput})
    def delete(self, request: Request, slug: str) -> Response:
        """Delete a project with its images, votes and runs. For admins. It is gone at once, and a job clears up."""
        require_admin(request)
        job = start_deletion(self.project, confirmation=parse(DeletionQuery, request.query_params)["confirm"])
        return Response(JobOutput(job).data, status=202)


class DeletionsView(Listing):
    @extend_schema(tags=["projects"], responses=JobOutput(many=True))
    def get(self, request: Request) -> Response:
        """List the deletions that have not finished. For admins."""
        require_admin(request)
        return self.page(unfinished_deletions(), JobOutput)


class StatusView(StaffView):
    @extend_schema(request=StatusInput, responses=ProjectOutput)
    def put(self, request: Request, slug: str) -> Response:
        """Launch, pause, resume or archive a project."""
        set_status(self.project, parse(StatusInput, request.data)["status"])
        return Response(ProjectOutput(self.project).data)


class VotesNeededView(StaffView):
    @extend_schema(request=VotesNeededInput, responses={200: VotesNeededOutput, 202: VotesNeededOutput})
    def put(self, request: Request, slug: str) -> Response:
        """Change how many votes an image needs. Raising the number reopens images, and lowering it retires them."""
        body = parse(VotesNeededInput, request.data)
        effect = effect_of(self.project, body["votes"])
        job = None if body["dry_run"] else change_votes_needed(self.project, body["votes"])
        return Response(VotesNeededOutput({**effect, "job": job}).data, status=202 if job else 200)
