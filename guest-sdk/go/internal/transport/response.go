//go:build wasip1

package transport

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"

	wasi "tickcell/internal/bindings/wasi_http_types"
	streams "tickcell/internal/bindings/wasi_io_streams"
	abi "tickcell/internal/wit/runtime"
	wit "tickcell/internal/wit/types"
)

const readBytes = 64 << 10

func responseTo(request *http.Request, incoming *wasi.IncomingResponse) *http.Response {
	defer incoming.Drop()
	header, fields := http.Header{}, incoming.Headers()
	for _, field := range abi.Call(fields.Entries) {
		header.Add(field.F0, string(field.F1))
	}
	fields.Drop()
	length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	status, body := int(incoming.Status()), incoming.Consume().Ok()
	ctx, cancel := context.WithCancel(request.Context())
	content := &reader{ctx: ctx, cancel: cancel, resources: resources{body, body.Stream().Ok()}}
	// The collector would drop the two in any order, and the host traps unless the stream is first.
	runtime.AddCleanup(content, release, content.resources)
	return &http.Response{
		Status:        fmt.Sprint(status, " ", http.StatusText(status)),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		ContentLength: length,
		Body:          content,
		Request:       request,
	}
}

type resources struct {
	body   *wasi.IncomingBody
	stream *streams.InputStream
}

type reader struct {
	resources
	ctx    context.Context
	cancel context.CancelFunc
	unread []byte
	err    error
	// The host traps if a stream is dropped while it is waited for.
	reading bool
}

func (r *reader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		r.reading = true
		unread, err := r.next()
		r.reading = false
		if r.err == nil {
			r.unread, r.err = unread, err
		}
		if r.err != nil {
			release(r.resources)
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	size := copy(into, r.unread)
	r.unread = r.unread[size:]
	return size, nil
}

func (r *reader) next() ([]byte, error) {
	if err := wait(r.ctx, r.stream.Subscribe()); err != nil {
		return nil, err
	}
	chunk := abi.Call(func() wit.Result[[]byte, streams.StreamError] { return r.stream.Read(readBytes) })
	switch {
	case !chunk.IsErr():
		return chunk.Ok(), nil
	case chunk.Err().Tag() == streams.StreamErrorClosed:
		return nil, io.EOF
	default:
		return nil, fmt.Errorf("the response broke off; the run's log says why: %w", io.ErrUnexpectedEOF)
	}
}

func (r *reader) Close() error {
	r.unread, r.err = nil, http.ErrBodyReadAfterClose
	r.cancel()
	if !r.reading {
		release(r.resources)
	}
	return nil
}

func release(r resources) {
	r.stream.Drop()
	r.body.Drop()
}
