package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAwkwardOutput(t *testing.T) {
	for name, test := range map[string]struct {
		output string // %[1]s is the id, and %[2]s the result
		noise  []string
	}{
		"banners":              {"v1 starting\r\n\n{not json\n" + `{"jsonrpc":"2.0","id":%s,"result":%s}`, []string{"v1 starting", "{not json"}},
		"a banner on the line": {`[INFO] {"a": ready {"jsonrpc":"2.0","id":%s,"result":%s}`, []string{`[INFO] {"a": ready`}},
		"a log record": {
			`{"method":"GET","in":{"id":1002,"result":1}}` + "\n" + `{"id":%s,"result":%s}`, []string{`{"method":"GET","in":{"id":1002,"result":1}}`},
		},
		"a batch":            {`[{"jsonrpc":"2.0","method":"x"},{"jsonrpc":"2.0","id":%s,"result":%s}]`, nil},
		"two on a line":      {`{"jsonrpc":"2.0","method":"x"}{"jsonrpc":"2.0","id":%s,"result":%s}`, nil},
		"a string id":        {`{"jsonrpc":"2.0","id":"%s","result":%s,"error":null}`, nil},
		"invalid UTF-8":      {"\xff\n" + `{"jsonrpc":"2.0","x":"` + "\xff" + `\ud800","id":%s,"result":%s}`, []string{"\uFFFD"}},
		"duplicate keys":     {`{"jsonrpc":"2.0","id":%s,"result":{},"r\u0065sult":%s,"Result":{}}`, nil},
		"a stray complaint":  {`{"jsonrpc":"2.0","id":null,"error":{}}` + "\n" + `{"jsonrpc":"2.0","id":%s,"result":%s}`, nil},
		"a reply to another": {`{"jsonrpc":"2.0","id":1,"result":{}}` + "\n" + `{"jsonrpc":"2.0","id":%s,"result":%s}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var noise []string
			c := connect(t, Options{Noise: func(line string) { noise = append(noise, line) }}, script{
				"tools/call": func(p *peer, c call) { p.say(fmt.Sprintf(test.output, c.ID, saidOK)) },
			})
			if r := mustCall(t, c, Tool{}); r.Text != "ok" || r.IsError {
				t.Errorf("got %+v", r)
			}
			c.Close()
			if diff := cmp.Diff(test.noise, noise); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAServerThatLogsItsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, Options{}, script{
			"tools/call": func(p *peer, c call) {
				p.say("received " + p.stdin.Text())
				p.say(c.result(saidOK))
			},
			"": func(*peer, call) { t.Error("the client answered its own request") },
		})
		mustCall(t, c, Tool{})
		synctest.Wait()
	})
}

func TestLastWordsAreHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		r.Close()
		var noise string
		c := Stdio(strings.NewReader("Usage: sample DIR"), w, Options{Noise: func(line string) { noise = line }})
		if _, err := c.Handshake(t.Context(), Legacy); !errors.Is(err, ErrClosed) || !errors.Is(c.Err(), ErrClosed) {
			t.Error(err)
		}
		c.Close()
		wantIn(t, noise, "Usage")
	})
}

func TestAServerThatStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, Options{}, script{initialized: func(p *peer, _ call) {
			for range 2 * maxQueued {
				p.say(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
			}
			<-p.done
		}})
		for range 3 {
			if _, err := c.Call(within(t, time.Second), Tool{}, nil); !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
		}
	})
}

func TestCloseEndsACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, Options{}, script{"tools/call": silent})
		time.AfterFunc(time.Second, func() { c.Close() })
		if _, err := c.Call(t.Context(), Tool{}, nil); !errors.Is(err, ErrClosed) {
			t.Error(err)
		}
	})
}

func TestEndlessOutput(t *testing.T) {
	for name, piece := range map[string]string{
		"one line":      "x",
		"brackets":      `[{"`,
		"empty lines":   "\n",
		"noise":         "y\n",
		"notifications": `{"jsonrpc":"2.0","method":"notifications/message"}` + "\n",
		"requests":      `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n",
		"replies":       `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, Options{}, script{"tools/call": func(p *peer, _ call) {
				for block := strings.Repeat(piece, 1<<14); p.write(block); {
				}
			}})
			r, err := c.Call(within(t, time.Minute), Tool{}, nil)
			if !errors.Is(err, ErrFlood) || len(r.Raw) > maxAside+1 {
				t.Errorf("got %d bytes, %v", len(r.Raw), err)
			}
		})
	}
}

func TestAnOversizedReplyCostsOneCall(t *testing.T) {
	c := connect(t, Options{}, script{"tools/call": func(p *peer, c call) {
		if c.param("name") == `"small"` {
			p.say(c.result(saidOK))
			return
		}
		p.write(`{"result":{"content":[{"type":"text","text":"` + strings.Repeat("z", maxMessage+1<<20))
		next := p.hear() // the call must end before the reply does
		p.say(`"}]},"jsonrpc":"2.0","id":` + string(c.ID) + `}`)
		p.say(next.result(saidOK))
	}})
	if r := mustCall(t, c, Tool{Name: "big"}); !r.Truncated || len(r.Raw) > maxMessage || !strings.HasPrefix(r.Text, "zzz") {
		t.Errorf("got %d bytes, truncated: %v", len(r.Raw), r.Truncated)
	}
	if r := mustCall(t, c, Tool{Name: "small"}); r.Truncated || r.Text != "ok" {
		t.Errorf("got %+v", r)
	}
}
