package guard

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"belljar/internal/text"
)

// maxLogLine is where a line of the server's is broken.
const maxLogLine = 16 << 10

// logWriter passes on a server's stderr as plain text, marked so that it cannot pass for ours.
type logWriter struct {
	to   io.Writer
	mu   sync.Mutex
	line []byte
}

func (w *logWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for piece := range bytes.Lines(p) {
		if w.line = append(w.line, piece...); piece[len(piece)-1] == '\n' || len(w.line) > maxLogLine {
			w.print()
		}
	}
	return len(p), nil
}

func (w *logWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.line) > 0 {
		w.print()
	}
}

func (w *logWriter) print() {
	// A client that has closed its end of stderr loses only the log.
	_, _ = fmt.Fprintln(w.to, "server:", text.Line(strings.TrimRight(string(w.line), "\r\n")))
	w.line = w.line[:0]
}
