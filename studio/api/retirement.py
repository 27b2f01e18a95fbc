from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate.label_sets import find_label_set, summary_of
from aggregate.replaying import start_replay
from aggregate.verdicts import freeze_verdicts
from annotate.api import Serializer, parse
from annotate.models import CrowdFit, Project
from annotate.retirement import change_rule, protected_cutoff
from annotate.votes_needed import last_recount
from studio.access import StaffView
from studio.api.fields import Body, Whole
from studio.api.jobs import JobOutput
from studio.api.label_sets import LabelSetOutput

PROTECT_HELP = "{class or group: percent}: one low cut-off whose images the adaptive rule must not miss, or {}."


class RetirementInput(Body):
    retire = serializers.ChoiceField(Project.Retirement.values)
    protect = serializers.DictField(child=Whole(), required=False, help_text=PROTECT_HELP)


class RetirementOutput(Serializer):
    retire = serializers.ChoiceField(Project.Retirement.values)
    votes = serializers.IntegerField(help_text="Under the adaptive rule, the most that an image gets.")
    protect = serializers.DictField(child=serializers.IntegerField(), help_text=PROTECT_HELP)
    fitted_at = serializers.DateTimeField(allow_null=True, help_text="When the volunteers were last weighed.")
    job = JobOutput(allow_null=True, help_text="The latest recount.")


class ReplayInput(Body):
    truth = serializers.CharField(required=False, help_text="A label set. By default, the majority of all votes.")
    votes = Whole(required=False, help_text="The most that an image gets.")
    protect = serializers.DictField(child=Whole(), required=False, help_text=PROTECT_HELP)


class RetiredLabelsInput(Body):
    name = serializers.CharField()


class RetirementView(StaffView):
    @extend_schema(responses=RetirementOutput)
    def get(self, request: Request, slug: str) -> Response:
        """Read the retirement rule."""
        state = {
            "retire": self.project.retirement,
            "votes": self.project.votes_needed,
            "protect": protected_cutoff(self.project),
            "fitted_at": CrowdFit.objects.filter(project=self.project).values_list("fitted_at", flat=True).first(),
            "job": last_recount(self.project),
        }
        return Response(RetirementOutput(state).data)

    @extend_schema(request=RetirementInput, responses={202: RetirementOutput})
    def put(self, request: Request, slug: str) -> Response:
        """Change the retirement rule. It holds at once, and a job recounts the images."""
        body = parse(RetirementInput, request.data)
        change_rule(self.project, body["retire"], cutoff=body.get("protect"))
        return Response(self.get(request, slug).data, status=202)


class ReplayView(StaffView):
    @extend_schema(request=ReplayInput, responses={202: JobOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Replay the votes under both rules. The job's result is what `replay_retirement --json` prints."""
        body = parse(ReplayInput, request.data)
        truth = find_label_set(self.project, body["truth"]) if "truth" in body else None
        job = start_replay(self.project, truth=truth, ceiling=body.get("votes"), cutoff=body.get("protect"))
        return Response(JobOutput(job).data, status=202)


class RetiredLabelsView(StaffView):
    @extend_schema(request=RetiredLabelsInput, responses={201: LabelSetOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Freeze the labels with which images retired under the adaptive rule."""
        return Response(
            summary_of(freeze_verdicts(self.project, **parse(RetiredLabelsInput, request.data))), status=201
        )
