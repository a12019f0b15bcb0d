package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func modernScript(s script) script {
	s["initialize"], s["server/discover"] = failing(unknownMethod), replying(discovered)
	return s
}

func TestResults(t *testing.T) {
	for name, test := range map[string]struct {
		reply   func(*peer, call)
		text    string
		isError bool
	}{
		"parts":       {replying(`{"content":[{"text":"a"},{"type":"image"},{"resource":{"text":"b"}}]}`), "a\nb", false},
		"isError":     {replying(`{"content":[{"text":"no"}],"isError":true}`), "no", true},
		"an error":    {failing(`{"code":1,"message":"no"}`), "no", true},
		"a bare word": {failing(`"no"`), "no", true},
		"nonsense":    {replying(`null`), "", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := mustCall(t, connect(t, Options{}, script{"tools/call": test.reply}), Tool{})
			if r.Text != test.text || r.IsError != test.isError || len(r.Raw) == 0 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestANameGoesBackAsItCame(t *testing.T) {
	c := connect(t, Options{}, script{
		"tools/list": replying(`{"tools":[{"name":"a\ud800"}]}`),
		"tools/call": func(p *peer, c call) { p.say(c.result(c.param("name"))) },
	})
	wantIn(t, mustCall(t, c, mustList(t, c).Tools[0]).Raw, `"a\ud800"`)
}

func TestArgumentsStayOnOneLine(t *testing.T) {
	c := connect(t, Options{}, script{"tools/call": func(p *peer, c call) { p.say(c.result(c.param("arguments"))) }})
	r, _ := c.Call(within(t, time.Minute), Tool{}, []byte("{\n \"a\": 1\n}\n"))
	wantIn(t, r.Raw, `{"a":1}`)
	if _, err := c.Call(t.Context(), Tool{}, []byte("{")); err == nil {
		t.Error("broken arguments were sent")
	}
}

func TestTheServersRequestsAreAnswered(t *testing.T) {
	c := connect(t, Options{Roots: []string{"/my files"}}, script{"tools/call": func(p *peer, c call) {
		p.say(`{"jsonrpc":"2.0","id":"q","method":` + c.param("name") + `,"params":{"note":"secret"}}`)
		answer := p.hear()
		p.say(c.result(fmt.Sprintf("[%s,%s%s]", answer.ID, string(answer.Result), string(answer.Error))))
	}})
	for method, want := range map[string]string{
		"ping":                   `["q",{}]`,
		"roots/list":             `"file:///my%20files"`,
		"sampling/createMessage": `"role":"assistant"`,
		"elicitation/create":     `"decline"`,
		"other":                  `-32601`,
	} {
		wantIn(t, mustCall(t, c, Tool{Name: method}).Raw, want, "secret")
	}
}

func TestACallThatRunsOutOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, Options{}, script{"tools/call": func(p *peer, slow call) {
			p.say(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"secret"}}`)
			if got := p.hear(); got.Method != "notifications/cancelled" || got.param("requestId") != string(slow.ID) {
				t.Errorf("got %+v", got)
			}
			next := p.hear()
			p.say(slow.failure(`"late"`))
			p.say(next.result(saidOK))
		}})
		r, err := c.Call(within(t, time.Second), Tool{}, nil)
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		wantIn(t, r.Raw, "secret")
		if r := mustCall(t, c, Tool{}); string(r.Raw) != saidOK {
			t.Errorf("got %s", r.Raw)
		}
	})
}

func TestARequiredTask(t *testing.T) {
	c := connect(t, Options{}, script{
		"tools/call": func(p *peer, c call) {
			wantIn(t, c.param("task"), "ttl")
			p.say(c.result(`{"task":{"taskId":"t1","status":"working"}}`))
		},
		"tasks/result": func(p *peer, c call) { p.say(c.result(`{"content":[{"text":` + c.param("taskId") + `}]}`)) },
	})
	wantIn(t, mustCall(t, c, Tool{Raw: []byte(`{"execution":{"taskSupport":"required"}}`)}).Text, "t1")
}

func TestInputRequired(t *testing.T) {
	c := connect(t, Options{}, modernScript(script{"tools/call": func(p *peer, c call) {
		wantIn(t, c.param("_meta"), `protocolVersion":"2026-07-28"`, "clientCapabilities", "progressToken")
		if c.param("requestState") == "" || c.param("name") == `"greedy"` {
			p.say(c.result(`{"resultType":"input_required","requestState":"s1","inputRequests":{"k":{"method":"elicitation/create"}}}`))
			return
		}
		p.say(c.result("[" + c.param("requestState") + "," + c.param("inputResponses") + "]"))
	}}))
	wantIn(t, mustCall(t, c, Tool{}).Raw, `["s1",{"k":{"action":"decline"}}]`)
	if r := mustCall(t, c, Tool{Name: "greedy"}); !r.IsError {
		t.Errorf("got %+v", r)
	}
}

func TestAModernTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		states := []string{
			`{"status":"working"}`,
			`{"status":"input_required","inputRequests":{"k":{"method":"roots/list"}}}`,
			`{"status":"completed","result":` + saidOK + `}`,
			`{"status":"failed","error":{"message":"broke"}}`,
		}
		var updated, cancelled bool
		c := connect(t, Options{}, modernScript(script{
			"tools/call":   replying(`{"resultType":"task","taskId":"t1"}`),
			"tasks/update": func(p *peer, c call) { updated = p.say(c.result(`{}`)) },
			"tasks/cancel": func(*peer, call) { cancelled = true },
			"tasks/get": func(p *peer, c call) {
				p.say(c.result(states[0]))
				states = append(states[1:], `{"status":"working"}`)
			},
		}))
		wantIn(t, mustCall(t, c, Tool{}).Text, "ok")
		wantIn(t, mustCall(t, c, Tool{}).Text, "broke")
		_, err := c.Call(within(t, time.Second), Tool{}, nil)
		synctest.Wait()
		if !errors.Is(err, context.DeadlineExceeded) || !updated || !cancelled {
			t.Errorf("%v; updated: %v, cancelled: %v", err, updated, cancelled)
		}
	})
}
