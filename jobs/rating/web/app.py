"""The routes. Each finds who is asking, asks the desk, and replies once the log is on disk."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import structlog
from pydantic import BaseModel, JsonValue, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from jobs.rating.desk import Desk, NoSuchTaskError, RefusedError
from jobs.rating.forms import AnswerError
from jobs.rating.log.writing import DiskError, OutOfOrderError
from jobs.rating.owner import Order, carry_out
from jobs.rating.tasks import Picture, Video
from jobs.rating.web.guards import Guards
from jobs.rating.web.owner_view import owner_view
from jobs.rating.web.rater_view import rater_view
from services.errors import JobsError

MAX_BODY_BYTES = 64 << 10
_PAGES = {"/": "rater.html", "/owner": "owner.html"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
Endpoint = Callable[[Request], Awaitable[Response]]
logger = structlog.get_logger()


class Reply(BaseModel, frozen=True, extra="forbid"):
    values: dict[str, JsonValue]
    corrects: str | None = None


class Api:
    def __init__(self, desk: Desk, url: str) -> None:
        self._desk = desk
        self._url = url

    async def queue(self, request: Request) -> Response:
        return JSONResponse(rater_view(self._desk, self._rater(request)))

    async def answer(self, request: Request) -> Response:
        self._rater(request)
        reply = await _body(request, Reply)
        rater = self._rater(request)  # again, since the link may have been revoked while the body arrived
        self._desk.answer(rater, request.path_params["turn"], reply.values, reply.corrects)
        return JSONResponse(rater_view(self._desk, rater))

    async def video(self, request: Request) -> Response:
        """Only its bytes. A file's name, date and ETag would tell in which order the clips were cut."""
        return Response(await _load(self._video(request).load), media_type="video/mp4")

    async def frames(self, request: Request) -> Response:
        return JSONResponse(await _load(self._video(request).frame_times))

    async def picture(self, request: Request) -> Response:
        media = self._desk.show(self._rater(request), request.path_params["turn"]).task.media
        pictures: list[Picture] = [] if isinstance(media, Video) else list(media or ())
        by_number = {str(number): picture for number, picture in enumerate(pictures)}
        picture = by_number.get(request.path_params["number"])
        if picture is None:
            raise NoSuchTaskError
        return Response(await _load(picture.load), media_type=picture.media_type)

    async def overview(self, request: Request) -> Response:
        self._require_owner(request)
        return JSONResponse(await owner_view(self._desk, self._url))

    async def order(self, request: Request) -> Response:
        self._require_owner(request)
        carry_out(self._desk, await _body(request, Order))
        return JSONResponse(await owner_view(self._desk, self._url))

    def _video(self, request: Request) -> Video:
        media = self._desk.show(self._rater(request), request.path_params["turn"]).task.media
        if not isinstance(media, Video):
            raise NoSuchTaskError
        return media

    def _rater(self, request: Request) -> str:
        rater = self._desk.links.holder(_token(request))
        if rater is None:
            raise HTTPException(401, "This link does not work. Ask the study's owner for a new one.")
        return rater

    def _require_owner(self, request: Request) -> None:
        if not self._desk.links.is_owner(_token(request)):
            raise HTTPException(401, "This is not the owner's link. `rate serve … --links` prints it.")


def _token(request: Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ")


async def _body(request: Request, model: type[M]) -> M:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"That is over the limit of {MAX_BODY_BYTES >> 10} KiB.")
    try:
        return model.model_validate_json(body)
    except ValidationError:
        raise HTTPException(400, "That request cannot be read. Reload the page.") from None


async def _load(read: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(read)
    except (OSError, JobsError) as error:
        logger.warning("rating_media_unreadable", error=str(error))  # it names the file, so no rater gets it
        raise HTTPException(500, "This cannot be shown. Please tell the study's owner.") from None


def _durable(desk: Desk, endpoint: Endpoint) -> Endpoint:
    """Hold back each reply until the log is on disk. Even one to another tab may rest on its last line."""

    async def reply(request: Request) -> Response:
        try:
            response = await _with_refusals(endpoint, request)
            await desk.writer.flushed()
        except DiskError as error:
            logger.error("rating_log_unwritable", error=str(error))
            return _refusal(503, f"{error} Please tell the study's owner.")
        return response

    return reply


async def _with_refusals(endpoint: Endpoint, request: Request) -> Response:
    try:
        return await endpoint(request)
    except HTTPException as error:
        return _refusal(error.status_code, error.detail)
    except ClientDisconnect:
        return _refusal(400, "The request was cut short.")
    except NoSuchTaskError:
        return _refusal(404, "That task is not in your queue now.")
    except (RefusedError, OutOfOrderError) as error:
        return _refusal(409, str(error))
    except AnswerError as error:
        return _refusal(422, str(error))


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status_code=status)


def _static(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def reply(_: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return Route(path, reply)


def build_app(desk: Desk, url: str) -> ASGIApp:
    """`url` is the address that the links begin with."""
    api = Api(desk, url)
    endpoints = [
        ("GET", "/api/queue", api.queue),
        ("POST", "/api/tasks/{turn}/answer", api.answer),
        ("GET", "/api/tasks/{turn}/video", api.video),
        ("GET", "/api/tasks/{turn}/frames", api.frames),
        ("GET", "/api/tasks/{turn}/pictures/{number}", api.picture),
        ("GET", "/api/owner", api.overview),
        ("POST", "/api/owner", api.order),
    ]
    routes = [Route(path, _durable(desk, endpoint), methods=[method]) for method, path, endpoint in endpoints]

    folder = Path(__file__).with_name("templates")
    for path, name in _PAGES.items():
        routes.append(_static(path, folder / name))
    for file in [*folder.glob("*.js"), *folder.glob("*.css")]:
        routes.append(_static(f"/{file.name}", file))
    return Guards(Starlette(routes=routes), url)
