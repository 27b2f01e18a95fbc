from annotate.models.gold import Gold, GoldAnswer
from annotate.models.images import Image, Rendition
from annotate.models.projects import Project, ProjectQueue, scope_of, slug_of
from annotate.models.tasks import Participation, Task
from annotate.models.votes import DailyVotes, ImportedTally, Vote

__all__ = [
    "DailyVotes",
    "Gold",
    "GoldAnswer",
    "Image",
    "ImportedTally",
    "Participation",
    "Project",
    "ProjectQueue",
    "Rendition",
    "Task",
    "Vote",
    "scope_of",
    "slug_of",
]
