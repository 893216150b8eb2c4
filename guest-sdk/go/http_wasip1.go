//go:build tickcell_http

// `tickcell build` sets the tag only for a job that imports net/http, which is large.

package tickcell

import (
	"net/http"

	"tickcell/internal/transport"
)

func init() {
	// It stays an *http.Transport, as libraries take it for one.
	standard := http.DefaultTransport.(*http.Transport)
	standard.RegisterProtocol("http", transport.Transport{})
	standard.RegisterProtocol("https", transport.Transport{})
	// HTTP/2 would register itself for https.
	standard.Protocols = new(http.Protocols)
	standard.Protocols.SetHTTP1(true)
}
