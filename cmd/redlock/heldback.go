package main

import (
	"bytes"
	"io"
	"sync"
)

// heldBack keeps what is written to it until release is called, and passes it on from then.
type heldBack struct {
	to io.Writer

	mu       sync.Mutex
	kept     bytes.Buffer
	released bool
}

func (h *heldBack) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return h.to.Write(p)
	}
	return h.kept.Write(p)
}

func (h *heldBack) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = true
	_, _ = h.kept.WriteTo(h.to)
}
