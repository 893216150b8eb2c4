//go:build wasip1

// Package transport carries net/http's requests over wasi:http.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	clock "tickcell/internal/bindings/wasi_clocks_monotonic_clock"
	outgoing "tickcell/internal/bindings/wasi_http_outgoing_handler"
	wasi "tickcell/internal/bindings/wasi_http_types"
	poll "tickcell/internal/bindings/wasi_io_poll"
	streams "tickcell/internal/bindings/wasi_io_streams"
	abi "tickcell/internal/wit/runtime"
	wit "tickcell/internal/wit/types"
)

// Waiting in the host stops all goroutines and timers, so a longer wait is spent asleep in Go.
const (
	hostWait = time.Millisecond
	nap      = 5 * time.Millisecond
)

// Transport is an [http.RoundTripper].
type Transport struct{}

type sent = wit.Result[*wasi.FutureIncomingResponse, wasi.ErrorCode]
type answered = wit.Option[wit.Result[wit.Result[*wasi.IncomingResponse, wasi.ErrorCode], wit.Unit]]

func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	content := cmp.Or[io.ReadCloser](request.Body, http.NoBody)
	defer content.Close()
	ctx := request.Context()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	head, err := headOf(request)
	if err != nil {
		return nil, err
	}
	body := head.Body().Ok()
	defer body.Drop()
	started := abi.Call(func() sent { return outgoing.Handle(head, wit.None[*wasi.RequestOptions]()) })
	if started.IsErr() {
		return nil, explain(started.Err())
	}
	future := started.Ok()
	defer future.Drop()

	// If the request fails or the server answers early, the response tells why.
	if err := send(ctx, body, content); err != nil && err != errClosed {
		return nil, err
	}
	if err := wait(ctx, future.Subscribe()); err != nil {
		return nil, err
	}
	answer := abi.Call[answered](future.Get).Some().Ok()
	if answer.IsErr() {
		return nil, explain(answer.Err())
	}
	return responseTo(request, answer.Ok()), nil
}

func headOf(request *http.Request) (*wasi.OutgoingRequest, error) {
	header := request.Header.Clone()
	// As in net/http, these two come from the request's fields. The host minds the connection.
	for _, name := range []string{"Host", "Content-Length", "Connection"} {
		header.Del(name)
	}
	method := cmp.Or(request.Method, http.MethodGet)
	isEmpty := request.Body == nil || request.Body == http.NoBody
	if request.ContentLength > 0 || isEmpty && method != http.MethodGet && method != http.MethodHead {
		header.Set("Content-Length", strconv.FormatInt(max(request.ContentLength, 0), 10))
	}
	fields := wasi.MakeFields()
	defer fields.Drop()
	for name, values := range header {
		for _, value := range values {
			if fields.Append(name, []byte(value)).IsErr() {
				return nil, fmt.Errorf("the header %s cannot be set", name)
			}
		}
	}
	scheme := wasi.MakeSchemeHttps()
	if request.URL.Scheme == "http" {
		scheme = wasi.MakeSchemeHttp()
	}
	text := func(it string) wit.Option[string] { return wit.Some(strings.ToValidUTF8(it, "\uFFFD")) }
	head := wasi.MakeOutgoingRequest(fields)
	if head.SetMethod(wasi.MakeMethodOther(text(method).Some())).IsErr() ||
		head.SetScheme(wit.Some(scheme)).IsErr() ||
		head.SetAuthority(text(request.URL.Host)).IsErr() ||
		head.SetPathWithQuery(text(request.URL.RequestURI())).IsErr() {
		head.Drop()
		return nil, errors.New("its method or URL is malformed, or too long")
	}
	return head, nil
}

var errClosed = errors.New("the request's body is no longer taken")

func send(ctx context.Context, body *wasi.OutgoingBody, content io.Reader) error {
	stream := body.Write().Ok()
	_, err := io.Copy(writer{ctx, stream}, content)
	stream.Drop()
	if err != nil {
		return err
	}
	finish := func() bool { return wasi.OutgoingBodyFinish(body, wit.None[*wasi.Fields]()).IsErr() }
	if abi.Call(finish) {
		return errClosed
	}
	return nil
}

type writer struct {
	ctx    context.Context
	stream *streams.OutputStream
}

func (w writer) Write(bytes []byte) (written int, err error) {
	for written < len(bytes) {
		if err := wait(w.ctx, w.stream.Subscribe()); err != nil {
			return written, err
		}
		room := w.stream.CheckWrite()
		size := int(min(room.Ok(), uint64(len(bytes)-written)))
		if room.IsErr() || w.stream.Write(bytes[written:][:size]).IsErr() {
			return written, errClosed
		}
		written += size
	}
	return written, nil
}

func wait(ctx context.Context, event *poll.Pollable) error {
	defer event.Drop()
	timer := clock.SubscribeDuration(uint64(hostWait))
	abi.Call(func() []uint32 { return poll.Poll([]*poll.Pollable{event, timer}) })
	timer.Drop()
	for ctx.Err() == nil && !event.Ready() {
		time.Sleep(nap)
	}
	return context.Cause(ctx)
}

func explain(code wasi.ErrorCode) error {
	what := fmt.Sprintf("it failed with wasi:http's error %d", code.Tag())
	switch code.Tag() {
	case wasi.ErrorCodeHttpRequestDenied:
		what = "it was denied"
	case wasi.ErrorCodeDestinationNotFound:
		what = "its host was not found"
	case wasi.ErrorCodeConnectionRefused, wasi.ErrorCodeConnectionTimeout:
		what = "it could not connect"
	case wasi.ErrorCodeTlsProtocolError:
		what = "TLS failed"
	case wasi.ErrorCodeHttpResponseTimeout, wasi.ErrorCodeHttpProtocolError:
		what = "it got no response"
	}
	return fmt.Errorf("%s; the run's log says why", what)
}
