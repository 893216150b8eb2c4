package tickcell

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
)

// LogLevel is the least that log/slog's default logger passes on to the run. It starts at Info.
var LogLevel slog.LevelVar

// logHandler writes a message and then its attributes. The run's log has the time and the level.
type logHandler struct {
	slog.Handler
	*logSink
}

type logSink struct {
	lock       sync.Mutex
	attributes bytes.Buffer
	write      func(slog.Level, string)
}

func newLogHandler(write func(slog.Level, string)) slog.Handler {
	sink := &logSink{write: write}
	return logHandler{slog.NewTextHandler(&sink.attributes, &slog.HandlerOptions{Level: &LogLevel}), sink}
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	// Without a time and a message, the text handler's line always has the same beginning.
	const beginning = `level=INFO msg=""`
	var bare slog.Record
	record.Attrs(func(attribute slog.Attr) bool {
		bare.AddAttrs(attribute)
		return true
	})
	h.lock.Lock()
	defer h.lock.Unlock()
	h.attributes.Reset()
	err := h.Handler.Handle(ctx, bare)
	attributes := strings.TrimSuffix(strings.TrimPrefix(h.attributes.String(), beginning), "\n")
	h.write(record.Level, record.Message+attributes)
	return err
}

func (h logHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return logHandler{h.Handler.WithAttrs(attributes), h.logSink}
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return logHandler{h.Handler.WithGroup(name), h.logSink}
}
