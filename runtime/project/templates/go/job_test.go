package main

import (
	"testing"

	"tickcell"
)

func TestEachRunAddsOne(t *testing.T) {
	host := &tickcell.TestHost{Data: map[string]any{"count": 41}}
	for _, want := range []int64{42, 43} {
		if got, err := tickcell.Run(host, count); got != want || err != nil {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
	}
}
