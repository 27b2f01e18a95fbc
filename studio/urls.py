from django.urls import include, path, re_path

from studio.api import experts as experts_api
from studio.api import exports as exports_api
from studio.api import jobs as jobs_api
from studio.api import label_sets as label_sets_api
from studio.api import runs as runs_api
from studio.pages import cutoffs, experts, flags, guide, label_sets, projects, runs

pages = [
    path("", projects.overview, name="studio-overview"),
    path("cutoffs/", cutoffs.cutoffs, name="studio-cutoffs"),
    path("label-sets/", label_sets.label_sets, name="studio-label-sets"),
    path("label-sets/gold/", label_sets.set_gold, name="studio-gold"),
    path("experts/", experts.samples, name="studio-experts"),
    path("experts/<int:sample_id>/", experts.label, name="studio-expert-label"),
    path("experts/<int:sample_id>/freeze/", experts.freeze, name="studio-expert-freeze"),
    path("guide/", guide.guide, name="studio-guide"),
    path("guide/steps/<int:position>/", guide.section, {"part": "steps"}, name="studio-guide-step"),
    path("guide/steps/<int:position>/move/", guide.move_step, name="studio-guide-move"),
    path("guide/classes/<int:position>/", guide.section, {"part": "classes"}, name="studio-guide-class"),
    path("flags/", flags.flags, name="studio-flags"),
    path("runs/", runs.run_list, name="studio-runs"),
    path("runs/new/", runs.new_run, name="studio-train"),
    path("runs/<int:run_id>/", runs.run_page, name="studio-run"),
    path("runs/<int:run_id>/curves/", runs.curves, name="studio-run-curves"),
    path("runs/<int:run_id>/predict/", runs.predict, name="studio-run-predict"),
]

api = [
    re_path(r"^votes\.(?P<extension>csv|jsonl)$", exports_api.VotesView.as_view(), name="api-votes-file"),
    re_path(r"^tallies\.(?P<extension>csv|jsonl)$", exports_api.TalliesView.as_view(), name="api-tallies-file"),
    re_path(r"^labels\.(?P<extension>csv|jsonl)$", exports_api.LabelsView.as_view(), name="api-labels-file"),
    re_path(
        r"^label-sets/(?P<name>[^/]+)\.(?P<extension>csv|jsonl|zip)$",
        exports_api.LabelSetFileView.as_view(),
        name="api-label-set-file",
    ),
    path("label-sets/", label_sets_api.LabelSetsView.as_view(), name="api-label-sets"),
    path("gold/", label_sets_api.GoldView.as_view(), name="api-gold"),
    path("samples/<int:sample_id>/next/", experts_api.ExpertNextView.as_view(), name="api-expert-next"),
    path("samples/<int:sample_id>/answers/", experts_api.ExpertAnswerView.as_view(), name="api-expert-answers"),
    path("samples/<int:sample_id>/undo/", experts_api.ExpertUndoView.as_view(), name="api-expert-undo"),
    path("runs/", runs_api.RunsView.as_view(), name="api-runs"),
    path("runs/<int:run_id>/", runs_api.RunView.as_view(), name="api-run"),
    path("runs/<int:run_id>/model/", runs_api.ModelFileView.as_view(), name="api-run-model"),
    path("runs/<int:run_id>/predict/", runs_api.PredictView.as_view(), name="api-run-predict"),
    re_path(
        r"^runs/(?P<run_id>[0-9]+)/predictions\.(?P<extension>csv|jsonl)$",
        runs_api.PredictionsFileView.as_view(),
        name="api-run-predictions-file",
    ),
    path("jobs/<int:job_id>/", jobs_api.JobView.as_view(), name="api-job"),
    path("jobs/<int:job_id>/cancel/", jobs_api.CancelJobView.as_view(), name="api-job-cancel"),
]

urlpatterns = [
    path("studio/", projects.project_list, name="studio"),
    path("studio/projects/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(api)),
]
