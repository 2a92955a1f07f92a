"""`rate serve [KIND]`: show each rater their own tasks in the browser, and write their answers to a log."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.cli.main import run_command
from jobs.cli.rate.studies import DEFAULT, STUDIES
from jobs.cli.terminal import say, show
from jobs.formats.documents import nearest
from jobs.rating.study import RatingStudy
from services.digests import digest_bytes
from services.errors import InputError
from services.extras import require_extra

MAX_RUBRIC_BYTES = 100_000


@dataclass(frozen=True)
class ServerOptions:
    """The options that every kind of study has."""

    ratings: Annotated[
        Path | None, typer.Option(help="The log, which is made or continued. Default: ratings.jsonl.")
    ] = None
    rubric: Annotated[Path | None, typer.Option(help="A text file that raters have beside the form.")] = None
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1"
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")
    ] = 8765
    url: Annotated[
        str | None, typer.Option(help="What the links begin with, where raters come through another address.")
    ] = None
    links: Annotated[bool, typer.Option("--links", help="Print everyone's link, and do not serve.")] = False


def serve(context: typer.Context) -> None:
    """Show raters their tasks in the browser, blind."""
    kind = DEFAULT
    if context.args and not context.args[0].startswith("-"):
        kind = context.args.pop(0)
        if kind not in STUDIES:
            raise InputError(f"There is no {kind!r} to serve.{nearest(kind, STUDIES)} {_kinds()}")
        context.info_name = f"serve {kind}"
    describe = pkgutil.resolve_name(f"jobs.cli.rate.studies.{kind}:describe")
    run_command(_with_server_options(describe, with_kinds=kind == DEFAULT), context)


def _kinds() -> str:
    return f"There are: {', '.join(STUDIES)}."


def _with_server_options(describe: Callable[..., RatingStudy], *, with_kinds: bool) -> Callable[..., None]:
    own = inspect.signature(describe, eval_str=True).parameters
    shared = inspect.signature(ServerOptions).parameters

    def command(**options: Any) -> None:
        require_extra("rating", "Rating")
        server_options = ServerOptions(**{name: options.pop(name) for name in shared})
        _serve(describe(**options), server_options)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in [*own.values(), *shared.values()]]
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = inspect.getdoc(describe) or ""
    if with_kinds:
        lines = [f"rate serve {name:<10}{summary}" for name, summary in STUDIES.items()]
        command.__doc__ += "\n\n\b\n" + "\n".join(lines)
    return command


def _serve(study: RatingStudy, options: ServerOptions) -> None:
    from jobs.rating.links import Links, Secret
    from jobs.rating.log.writing import read_while_open
    from jobs.rating.web.server import address_of, listen, new_server, open_desk

    log_path = options.ratings or Path(study.log_name)
    if log_path.is_dir():
        raise InputError(
            f"{log_path}: is a folder. Give --ratings a file, such as {log_path / study.log_name}."
        )
    url = address_of(options.host, options.port, options.url)
    if options.links:
        log = read_while_open(log_path, study.family)
        show(Links(Secret.beside(log_path), study.people, log).as_text(url))
        return

    if options.rubric:
        _add_rubric(study, options.rubric)
    for notice in study.notices:
        say(notice)
    with listen(options.host, options.port) as listener, open_desk(study, log_path) as desk:
        url = address_of(options.host, listener.getsockname()[1], options.url)
        say(f"Serving at {url}. Answers go to {log_path}. Ctrl-C stops, and the same command goes on.")
        if sys.stdout.isatty():
            show(desk.links.as_text(url))
        else:  # a service's output is kept, and read by others
            say("For the private links, give the same command with --links.")
        with suppress(KeyboardInterrupt):
            new_server(desk, url).run([listener])


def _add_rubric(study: RatingStudy, path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_RUBRIC_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_RUBRIC_BYTES:,} bytes for a rubric.")
    content = path.read_bytes()
    try:
        study.rubric = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not plain text. Save the rubric as a text file in UTF-8.") from None
    study.inputs = {**study.inputs, "rubric": digest_bytes(content)}
