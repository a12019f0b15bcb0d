package agent

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/yamux"

	"belljar/internal/guest"
)

// watchedClient talks to an agent in this process, and tells of each call that the agent has finished.
func watchedClient(t *testing.T) (*guest.Client, <-chan uint32) {
	near, far := net.Pipe()
	mux, err := yamux.Server(far, guest.MuxConfig())
	succeed(t, err)
	finished, calls := make(chan uint32, 16), newCalls()
	go func() {
		defer calls.end()
		for stream, err := mux.AcceptStream(); err == nil; stream, err = mux.AcceptStream() {
			call := calls.add(stream)
			go func() {
				agent{}.serve(call)
				finished <- stream.StreamID()
			}()
		}
	}()
	client, err := guest.NewClient(near)
	succeed(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client, finished
}

// awaitFirst waits for the end of a client's first call. One that is stuck fails by the tests' time limit.
func awaitFirst(finished <-chan uint32) {
	for id := range finished {
		if id == 1 {
			return
		}
	}
}

func TestAnAbandonedDownloadEnds(t *testing.T) {
	client, finished := watchedClient(t)
	path := filepath.Join(t.TempDir(), "large")
	succeed(t, os.WriteFile(path, make([]byte, 4<<20), 0o600))
	body, _, err := client.Open(t.Context(), guest.Get{Path: path})
	succeed(t, err)
	succeed(t, body.Close())
	awaitFirst(finished)
}

func TestAnAbandonedConnectionEndsAfterItsLastBytes(t *testing.T) {
	client, finished := watchedClient(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	defer listener.Close()
	ours, err := client.Dial(t.Context(), listener.Addr().(*net.TCPAddr).Port)
	succeed(t, err)
	silent, err := listener.Accept()
	succeed(t, err)
	defer silent.Close()
	_, err = io.WriteString(ours, "last words")
	succeed(t, err, ours.Close())
	awaitFirst(finished)
	if got, _ := io.ReadAll(silent); string(got) != "last words" {
		t.Errorf("the program got %q", got)
	}
}
