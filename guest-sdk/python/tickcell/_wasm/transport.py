"""One request and its response, over `wasi:http`."""

from contextlib import suppress
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as types

from .._host import checked
from .._http import Request, Response

_WRITE_BYTES = 4096  # The most that WASI takes in one blocking write.
_READ_BYTES = 64 << 10


def exchange(request: Request) -> Response:
    outgoing, options = _outgoing(request), _options(request.timeout)
    sink = outgoing.body()
    try:
        with outgoing_handler.handle(outgoing, options) as answer:
            # If the request fails or the server answers early, the response tells why.
            with suppress(Err):
                _write(sink, request.body)
            with answer.subscribe() as arrival:
                arrival.block()
            outcome = answer.get()
            assert isinstance(outcome, Ok), "it has arrived, and is taken only once"
            if isinstance(outcome.value, Err):
                raise outcome.value
            return _read(outcome.value.value)
    except Err as error:
        raise _explained(error.value) from None


def _outgoing(request: Request) -> types.OutgoingRequest:
    headers, fields = dict(request.headers), types.Fields()
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = str(len(request.body))
    for name, value in headers.items():
        try:
            fields.append(checked(name), value.encode("latin-1"))
        except Err as error:
            # Libraries add `host` and `connection` unasked, and those are tickcell's to set.
            if not isinstance(error.value, types.HeaderError_Forbidden):
                raise ValueError(f"the header {name!r} is malformed, or too long") from None
    outgoing, url = types.OutgoingRequest(fields), urlsplit(checked(request.url))
    try:
        outgoing.set_method(types.Method_Other(checked(request.method)))
        outgoing.set_scheme(types.Scheme_Https() if url.scheme == "https" else types.Scheme_Http())
        outgoing.set_authority(url.netloc.rpartition("@")[2])
        outgoing.set_path_with_query((url.path or "/") + (url.query and f"?{url.query}"))
    except Err:
        raise ValueError("the request's method or URL is malformed, or too long") from None
    return outgoing


def _options(timeout: float | None) -> types.RequestOptions | None:
    if timeout is None:
        return None
    options, nanoseconds = types.RequestOptions(), int(min(max(timeout * 1e9, 0), 2**63))
    options.set_connect_timeout(nanoseconds)
    options.set_first_byte_timeout(nanoseconds)
    options.set_between_bytes_timeout(nanoseconds)
    return options


def _write(sink: types.OutgoingBody, body: bytes) -> None:
    with sink.write() as stream:
        for start in range(0, len(body), _WRITE_BYTES):
            stream.blocking_write_and_flush(body[start : start + _WRITE_BYTES])
    types.OutgoingBody.finish(sink, None)


def _read(incoming: types.IncomingResponse) -> Response:
    with incoming:
        with incoming.headers() as fields:
            headers = [(name, value.decode("latin-1")) for name, value in fields.entries()]
        chunks = []
        with incoming.consume() as source, source.stream() as stream:
            try:
                while True:
                    chunks.append(stream.blocking_read(_READ_BYTES))
            except Err as end:
                if not isinstance(end.value, streams.StreamError_Closed):
                    raise Err(types.http_error_code(end.value.value)) from None
        return Response(incoming.status(), b"".join(chunks), headers)


def _explained(code: object) -> OSError:
    name = "ResponseIncomplete" if code is None else type(code).__name__.removeprefix("ErrorCode_")
    message = f"{name}; the run's log says why"
    if name.endswith("Timeout"):
        return TimeoutError(message)
    return PermissionError(message) if name == "HttpRequestDenied" else ConnectionError(message)
