"""Route each address to its page. A form posts to its own page, which answers with the outcome and its new state."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from threading import Lock
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from kata import InvalidInput, KataError, NotFound, Project
from kata_plugins.report.api import fill_html, gather_cycle, render, stylesheet
from kata_plugins.ui import cycle_actions, run_actions, setting_up, start_actions
from kata_plugins.ui.access import POLICY
from kata_plugins.ui.artifacts import artifact_text
from kata_plugins.ui.cycle_pages import cycle_page, cycles_page
from kata_plugins.ui.drivers import Drivers
from kata_plugins.ui.forms import Form
from kata_plugins.ui.inbox import inbox_page
from kata_plugins.ui.proposals_page import proposals_page
from kata_plugins.ui.refusals import for_a_page
from kata_plugins.ui.run_page import run_page
from kata_plugins.ui.setting_up import is_set_up, set_up_page
from kata_plugins.ui.visit import Visit

_PACKAGE = "kata_plugins.ui"
_MOST_FORM_BYTES = 1024 * 1024
Gather = Callable[[Visit], dict[str, object]]
#: These are all that a form can do, by the value of its field `do`.
ACTIONS = setting_up.ACTIONS | start_actions.ACTIONS | run_actions.ACTIONS | cycle_actions.ACTIONS


class Site:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._drivers = Drivers(root)
        #: A lock for each run, proposal or cycle, held from the look at a form's stamp to the end of its action.
        self._acting: dict[str, Lock] = {}
        pages: dict[str, tuple[str, Gather]] = {
            "/": ("inbox", inbox_page),
            "/runs/{id}": ("run", run_page),
            "/cycles": ("cycles", cycles_page),
            "/cycles/{id}": ("cycle", cycle_page),
            "/proposals": ("proposals", proposals_page),
        }
        routes = [Route(path, partial(self._page, *page), methods=["GET", "POST"]) for path, page in pages.items()]
        routes += [
            Route("/runs/{id}/artifacts/{artifact}", self._artifact),
            Route("/cycles/{id}/report", self._report),
            Route("/ui.css", _asset("text/css", stylesheet() + _own_file("ui.css"))),
            Route("/comments.js", _asset("text/javascript", _own_file("comments.js"))),
            Route("/ui.js", _asset("text/javascript", _own_file("ui.js"))),
        ]
        self.app = Starlette(routes=routes, exception_handlers=dict.fromkeys((KataError, 404, 500), self._problem))

    def close(self) -> None:
        self._drivers.end()

    async def _page(self, template: str, gather_page: Gather, request: Request) -> Response:
        form = await _read_form(request) if request.method == "POST" else None
        return await run_in_threadpool(self._answer, template, gather_page, request, form)

    def _answer(self, template: str, gather_page: Gather, request: Request, form: Form | None) -> Response:
        project, outcome, status = Project.around(self._root), None, 200
        if form is not None:
            try:
                with self._acting.setdefault(form["run"] or form["proposal"] or form["cycle"], Lock()):
                    outcome = _act(project, form, self._drivers)
            except KataError as refusal:
                outcome, status = for_a_page(refusal), 409
            project = Project.around(self._root)  # The action may have changed the config, or made the project.
        if not is_set_up(project):
            template, gather_page = "set_up", set_up_page
        visit = Visit(project, request.path_params.get("id", ""), dict(request.query_params))
        typed = form.get("text") if form and status != 200 else None
        shown: dict[str, object] = {"outcome": outcome, "is_refusal": status != 200, "typed": typed}
        shown |= {"landings": self._drivers.landings.running}
        return self._html(template, {**gather_page(visit), **shown, "visit": visit}, status)

    def _problem(self, _: Request, error: Exception) -> Response:
        text = str(error) if isinstance(error, KataError | HTTPException) else f"{error!r}. Try `kata doctor`."
        status = 404 if isinstance(error, NotFound | HTTPException) else 500
        return self._html("problem", {"problem": text, "outcome": None}, status)

    def _html(self, template: str, content: dict[str, object], status: int) -> Response:
        return HTMLResponse(fill_html(_PACKAGE, template, {**content, "project_name": self._root.name}), status)

    def _artifact(self, request: Request) -> Response:
        folder = Project(self._root).runs.folder(request.path_params["id"])
        for artifact in folder.artifacts():
            if artifact.id == request.path_params["artifact"]:
                return PlainTextResponse(artifact_text(folder, artifact))
        raise NotFound("The run has no such artifact.")

    def _report(self, request: Request) -> Response:
        page = render("cycle", "html", gather_cycle(Project(self._root), request.path_params["id"], is_in_ui=True))
        return HTMLResponse(page, headers={"Content-Security-Policy": f"{POLICY}; style-src 'unsafe-inline'"})


def _act(project: Project, form: Form, drivers: Drivers) -> str:
    if form["do"] not in ACTIONS:
        raise InvalidInput("That is no action.")
    if not is_set_up(project) and form["do"] != "set-up":
        raise InvalidInput("Set kata up first.")
    return ACTIONS[form["do"]](project, form, drivers)


async def _read_form(request: Request) -> Form:
    body = bytearray()
    async for piece in request.stream():
        if len(body) <= _MOST_FORM_BYTES:  # The rest is read all the same, or the browser would not hear the answer.
            body += piece
    if len(body) > _MOST_FORM_BYTES:
        raise HTTPException(413, "The text is larger than 1 MiB, so nothing was done.")
    return Form((name, value.replace("\r\n", "\n")) for name, value in parse_qsl(body.decode(errors="replace")))


def _own_file(name: str) -> bytes:
    return files(_PACKAGE).joinpath(f"templates/{name}").read_bytes()


def _asset(media_type: str, content: bytes) -> Callable[[Request], Response]:
    return lambda _: Response(content, media_type=media_type)
