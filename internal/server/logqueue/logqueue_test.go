package logqueue

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
)

func TestLogQueueCountsWhatItDrops(t *testing.T) {
	unread, pipe := io.Pipe()
	q := New(pipe)
	const written = 30
	for range written {
		io.WriteString(q, `{"msg":"`+strings.Repeat("a", 1<<20)+"\"}\n")
	}
	go func() {
		q.Close()
		pipe.Close()
	}()
	kept, dropped := 0, 0
	for decoder := json.NewDecoder(unread); decoder.More(); {
		var entry struct{ Dropped int }
		if err := decoder.Decode(&entry); err != nil {
			t.Fatal(err)
		}
		if dropped += entry.Dropped; entry.Dropped == 0 {
			kept++
		}
	}
	if dropped == 0 || kept+dropped != written {
		t.Errorf("of %d lines, %d were kept and %d said to be dropped", written, kept, dropped)
	}
}
