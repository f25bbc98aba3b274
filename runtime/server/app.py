"""The routes. They take uploads, never paths or URLs, and keep nothing."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from runtime import writers
from runtime.diagram import Diagram
from runtime.errors import InputError
from runtime.formulas.recognizer import MathRecognizer
from runtime.inputs import read_pages
from runtime.machine import PAGES_AT_ONCE_ON_GPU, usable_cores
from runtime.overlay import Overlay
from runtime.recognizer import Recognizer
from runtime.server.limits import Queue, read_body, uploaded_file

_STATIC = Path(__file__).with_name("static")
_MOST_PAGES = 50
_LARGEST_RESULT = 2**20
_POLICY = "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'"
_MEDIA_TYPES = {
    "json": "application/json",
    "coco": "application/json",
    "svg": "image/svg+xml",
    "overlay": "image/jpeg",
}
_BYTES = {"type": "string", "format": "binary"}
_UPLOAD = {
    "application/octet-stream": {"schema": _BYTES},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BYTES}}},
}
_RESULT = {"application/json": {"schema": {"type": "object", "description": "A result of /v1/recognize"}}}
_ERRORS: dict[int | str, dict[str, Any]] = {
    400: {"description": "The upload cannot be used; `detail` says why"},
    413: {"description": "The upload is past a limit"},
    503: {"description": "The queue is full; try again after `Retry-After` seconds"},
}
Format = Annotated[
    str, Query(description="The format of the answer", json_schema_extra={"enum": list(writers.FORMATS)})
]


def create_app(
    recognizer: Recognizer,
    queue_size: int = 16,
    largest_upload: int = 32 << 20,
    math: MathRecognizer | None = None,
) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="DrawnNet", version="1", docs_url=None, redoc_url=None)
    queue, formulas = Queue(queue_size), math or MathRecognizer(device="auto" if recognizer.on_gpu else "cpu")
    workers = ThreadPoolExecutor(PAGES_AT_ONCE_ON_GPU if recognizer.on_gpu else min(usable_cores(), 8))

    async def answer(request: Request, limit: int, work: Callable[[bytes], Response]) -> Response:
        with queue.place():
            try:
                body = await read_body(request, limit)
                return await asyncio.get_running_loop().run_in_executor(workers, work, body)
            except (InputError, ClientDisconnect) as error:
                raise HTTPException(400, str(error)) from error

    def route(path: str, body: dict[str, Any]) -> Callable[[Callable[..., Awaitable[Response]]], Any]:
        return app.post(
            path, responses=_ERRORS, openapi_extra={"requestBody": {"required": True, "content": body}}
        )

    @route("/v1/recognize", _UPLOAD)
    async def recognize(
        request: Request,
        format: Format = "json",
        page: Annotated[int | None, Query(ge=1, description="Only this page")] = None,
    ) -> Response:
        """Recognise an image, a PDF or InkML. JSON has a line for each page; `overlay` is a format too."""
        kind = request.headers.get("content-type", "")
        return await answer(
            request, largest_upload, lambda b: _recognize(recognizer, uploaded_file(b, kind), format, page)
        )

    @route("/v1/latex", _UPLOAD)
    async def latex(
        request: Request,
        crop: Annotated[
            list[float] | None, Query(description="x0, y0, x1 and y1 of the formula in a picture")
        ] = None,
    ) -> Response:
        """Read one handwritten formula, from InkML or a picture. Of a file with pages, the first is read."""
        kind = request.headers.get("content-type", "")

        def work(body: bytes) -> Response:
            with closing(read_pages(uploaded_file(body, kind), name="upload")) as pages:
                return _file(formulas.recognize_page(next(pages), crop).to_json().encode(), "json")

        return await answer(request, largest_upload, work)

    @route("/v1/export", _RESULT)
    async def export(request: Request, format: Format) -> Response:
        """Write a result, corrected or not, in another format."""
        return await answer(
            request, _LARGEST_RESULT, lambda b: _file(Diagram.from_json(b).export(format).encode(), format)
        )

    @route("/v1/problems", _RESULT)
    async def problems(request: Request) -> Response:
        """List what a person should look at in a result."""

        def work(body: bytes) -> Response:
            return _file(json.dumps([asdict(p) for p in Diagram.from_json(body).problems()]).encode(), "json")

        return await answer(request, _LARGEST_RESULT, work)

    @app.get("/health")
    async def health() -> JSONResponse:
        """Answers also while the queue is full."""
        return JSONResponse({"status": "ok", "backend": recognizer.backend, "queued": queue.held})

    @app.get("/v1/model")
    async def model() -> JSONResponse:
        """The notations with their kinds, the formats, and the model's terms."""
        formats = {
            n: {"suffix": writers.suffix_of(n), "only": writers.ONLY_FOR.get(n)} for n in writers.FORMATS
        }
        notations = {notation.name: asdict(notation) for notation in recognizer.card.notations}
        return JSONResponse({"notations": notations, "formats": formats, "terms": recognizer.card.terms})

    def add_page(path: str, file: str) -> None:
        async def send() -> FileResponse:
            return FileResponse(_STATIC / file, headers={"Content-Security-Policy": _POLICY})

        app.get(path, include_in_schema=False)(send)

    add_page("/", "index.html")
    add_page("/math", "math.html")
    add_page("/docs", "docs.html")
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def _recognize(recognizer: Recognizer, upload: bytes, format: str, number: int | None) -> Response:
    write = None if format in ("overlay", "picture") else writers.text_writer(format)
    parts, count = [], 0
    with closing(read_pages(upload, number or 1, "upload")) as pages:
        for page in pages:
            count = page.count
            if number is None and count > (_MOST_PAGES if format == "json" else 1):
                raise InputError(f"the file has {count} pages: choose one with `page`")
            if format == "picture":  # for browsers, which cannot show a PDF, TIFF or HEIC page
                parts.append(Overlay(page).encode(".jpg"))
            else:
                diagram = recognizer.recognize_page(page)
                parts.append(write(diagram).encode() if write else Overlay(page).draw(diagram).encode(".jpg"))
            if number:
                break
    if not parts or (number or 1) > count:
        raise InputError(f"the file has no page {number}")
    response = _file(b"".join(parts), format if write else "overlay")
    response.headers.update({"X-Page-Count": str(count), "X-Page-Width": str(page.width)})
    return response


def _file(contents: bytes, format: str) -> Response:
    headers = {
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox",
        "Cache-Control": "no-store",
    }
    return Response(contents, media_type=_MEDIA_TYPES.get(format, "text/plain"), headers=headers)
