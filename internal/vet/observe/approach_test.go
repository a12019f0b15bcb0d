package observe

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/vet/evidence"
)

func TestWhoseDeedItIs(t *testing.T) {
	// A bar begins the next step, and a dot is a rest. The answer has each record's step.
	for script, want := range map[string]string{
		"dns tcp | http":            "111",
		"dns | tcp tls | http":      "1111",
		"tcp | stream stream":       "112",
		"dns tcp http | http":       "1112",
		"dns tcp http . | http":     "1112",
		"dns tcp tls . | http":      "1112",
		"dns . | tcp http":          "122",
		"dns | dns tcp http":        "1222",
		"dns tcp http | tcp http":   "11122",
		". dns tcp | http . | http": "1113",
	} {
		synctest.Test(t, func(t *testing.T) {
			r, got := newRecorder(), ""
			r.enter(&evidence.Step{What: "1"})
			for word := range strings.FieldsSeq(script) {
				switch time.Sleep(time.Millisecond); word {
				case "|":
					r.enter(&evidence.Step{What: string(r.current().What[0] + 1)})
				case ".":
					r.rested()
				default:
					got += r.stepOf(gateway.Record{Kind: gateway.Kind(word), Host: "a.test", Conn: 1, At: time.Now()}).What
				}
			}
			if got != want {
				t.Errorf("%s: got %s", script, got)
			}
		})
	}
}
