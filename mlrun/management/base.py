from jobs import command
from mlrun.models import Run
from mlrun.sweep.models import Sweep


class TrainingCommand(command.JobCommand):
    """A command that starts a run or a sweep."""

    def finish_training(self, started: Run | Sweep) -> command.Result:
        """Warn if it will take long, then do as `finish`. The result names it under `run` or `sweep`."""
        if started.forecast:
            self.warn(started.forecast)
        return {"run" if isinstance(started, Run) else "sweep": started.pk, **self.finish(started.job)}
