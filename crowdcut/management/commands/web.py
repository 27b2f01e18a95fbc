from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from gunicorn.app.base import BaseApplication


class Server(BaseApplication):
    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from crowdcut.wsgi import application

        return application


class Command(BaseCommand):
    help = "Run the web server alone, without migrating and without workers."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT")
        parser.add_argument("--workers", type=int, default=2, metavar="N", help="web processes")

    def handle(self, *args: Any, **options: Any) -> None:
        Server(
            bind=options["bind"],
            workers=options["workers"],
            worker_class="gthread",
            threads=8,
            preload_app=True,
            keepalive=75,
            graceful_timeout=2,
            loglevel="warning",
            control_socket_disable=True,
        ).run()
