package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"belljar/internal/egress"
	"belljar/internal/text"
)

// decisionLog is the file of --network-log. With none, it drops what it is given.
type decisionLog struct {
	notices *notices

	mu   sync.Mutex
	file *os.File
}

func openDecisionLog(path string, notices *notices) (log *decisionLog, err error) {
	log = &decisionLog{notices: notices}
	if path != "" {
		if log.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return nil, fmt.Errorf("--network-log: %w; name a file that you can write", err)
		}
	}
	return log, nil
}

func (l *decisionLog) write(d egress.Decision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return
	}
	line := struct {
		Version int `json:"version"`
		egress.Decision
	}{1, d}
	line.Host, line.Method, line.Reason = text.Line(d.Host), text.Line(d.Method), text.Line(d.Reason)
	if err := json.NewEncoder(l.file).Encode(line); err != nil {
		l.notices.say(fmt.Sprintf("--network-log: %v; the log ends here", err))
		_ = l.file.Close()
		l.file = nil
	}
}

func (l *decisionLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_ = l.file.Close() // Each line was written through.
		l.file = nil
	}
}
