"""What keeps the server up under load: a bounded queue, and bounded uploads."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException, Request
from python_multipart import MultipartParser
from python_multipart.multipart import parse_options_header

_UPLOAD_SECONDS = 60


class Queue:
    """Counts the requests that are held. Only the event loop touches it."""

    def __init__(self, size: int) -> None:
        self.size, self.held = size, 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.held >= self.size:
            raise HTTPException(503, "the queue is full; try again", {"Retry-After": "1"})
        self.held += 1
        try:
            yield
        finally:
            self.held -= 1


async def read_body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"the upload is larger than the limit of {limit / 2**20:g} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large

    async def read() -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return bytes(body)

    try:
        return await asyncio.wait_for(read(), _UPLOAD_SECONDS)
    except asyncio.TimeoutError:
        raise HTTPException(408, f"the upload took more than {_UPLOAD_SECONDS} seconds") from None


def uploaded_file(body: bytes, content_type: str) -> bytes:
    """The body, or the one part of a form. Starlette's own parser would spool that to disk."""
    kind, options = parse_options_header(content_type)
    if kind != b"multipart/form-data":
        return body
    parts: list[bytearray] = []
    try:
        MultipartParser(
            options.get(b"boundary", b""),
            {
                "on_part_begin": lambda: parts.append(bytearray()),
                "on_part_data": lambda data, start, end: parts[-1].extend(data[start:end]),
            },
        ).write(body)
    except ValueError as error:
        raise HTTPException(400, f"the form is damaged: {error}") from error
    if len(parts) != 1:
        raise HTTPException(400, "send one file and no other field; options go in the query")
    return bytes(parts[0])
