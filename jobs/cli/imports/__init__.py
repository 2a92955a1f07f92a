"""`import images` and `import review`: users' own files into a snapshot and a review."""

from jobs.cli.imports.images import images
from jobs.cli.imports.review import review
from jobs.cli.main import new_app

command = new_app()


@command.callback()
def _group() -> None:
    """Turn images into a snapshot, and an annotation tool's export into a review."""


command.command()(images)
command.command()(review)
