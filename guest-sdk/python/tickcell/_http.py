"""Leads `urllib.request` and `requests` to a transport that takes a whole request at a time."""

import http.client
import importlib.util
import io
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    """Their names are in lower case."""
    body: bytes
    timeout: float | None


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: bytes = b""
    headers: list[tuple[str, str]] = field(default_factory=list)


Transport = Callable[[Request], Response]
"""Raises an OSError if there is no response."""


def patches(transport: Transport) -> Iterator[tuple[type, str, object]]:
    """The methods to replace. Redirects, cookies and authentication are above them, and stay."""

    def do_open(_: object, __: object, request: urllib.request.Request, **___: object) -> object:
        url, headers = request.full_url, dict(request.header_items())
        try:
            sent = _request(request.get_method(), url, headers, request.data, request.timeout)
            response: Any = _parsed(sent, transport(sent))
        except OSError as error:
            raise urllib.error.URLError(error) from None
        # urllib's callers expect these of it.
        response.url, response.msg = url, response.reason
        return response

    def send(adapter: Any, request: Any, timeout: object = None, **_: object) -> object:
        import requests
        import urllib3

        sent = _request(request.method, request.url, request.headers, request.body, timeout)
        try:
            response = _parsed(sent, transport(sent))
        except TimeoutError as error:
            raise requests.Timeout(error, request=request) from None
        except OSError as error:
            raise requests.ConnectionError(error, request=request) from None
        raw = urllib3.HTTPResponse(
            body=response,
            headers=urllib3.HTTPHeaderDict(response.getheaders()),
            status=response.status,
            reason=response.reason,
            preload_content=False,
            decode_content=False,
            original_response=response,
            request_method=sent.method,
        )
        return adapter.build_response(request, raw)

    yield urllib.request.AbstractHTTPHandler, "do_open", do_open
    if importlib.util.find_spec("requests"):
        yield importlib.import_module("requests.adapters").HTTPAdapter, "send", send


def _request(method: str, url: str, headers: Any, body: object, timeout: object) -> Request:
    if isinstance(timeout, tuple):
        timeout = None if None in timeout else max(timeout)
    return Request(
        method,
        url.partition("#")[0],
        {_text(name).lower(): _text(value) for name, value in headers.items()},
        _bytes(body),
        timeout if isinstance(timeout, int | float) else None,
    )


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _bytes(body: Any) -> bytes:
    if body is None:
        return b""
    if isinstance(body, str):
        return body.encode()
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    return _bytes(body.read()) if hasattr(body, "read") else b"".join(map(_bytes, body))


@dataclass
class _Received:
    """As much of a socket as `http.client` needs to read a response."""

    content: bytes

    def makefile(self, _: str) -> io.BytesIO:
        return io.BytesIO(self.content)


def _parsed(request: Request, response: Response) -> http.client.HTTPResponse:
    lines = [f"HTTP/1.1 {response.status} {http.client.responses.get(response.status, '')}"]
    # The body is no longer in chunks.
    lines += [f"{k}: {v}" for k, v in response.headers if k.lower() != "transfer-encoding"]
    socket: Any = _Received("\r\n".join([*lines, "", ""]).encode("latin-1") + response.body)
    parsed = http.client.HTTPResponse(socket, method=request.method)
    parsed.begin()
    return parsed
