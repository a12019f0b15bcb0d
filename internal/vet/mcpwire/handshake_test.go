package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestHandshake(t *testing.T) {
	legacy := Info{Protocol: "2025-06-18", Name: "sample", Version: "1.0"}
	modern := Info{Protocol: "2026-07-28", Name: "sample", Version: "2.0"}
	exits := func(p *peer, _ call) { p.stdout.Close() }
	accepting := func(version, refusal string) func(*peer, call) {
		return func(p *peer, c call) {
			if c.param("protocolVersion") != `"`+version+`"` {
				p.say(c.failure(refusal))
				return
			}
			p.say(c.result(`{"instructions":"Be brief."}`))
		}
	}
	for name, test := range map[string]struct {
		first  Era
		script script
		want   Info
	}{
		"an old server never sees discover":  {Legacy, script{"server/discover": exits}, legacy},
		"a new server refuses initialize":    {Legacy, script{"initialize": failing(unknownMethod), "server/discover": replying(discovered)}, modern},
		"a new server never sees initialize": {Modern, script{"initialize": exits, "server/discover": replying(discovered)}, modern},
		"an old server refuses discover":     {Modern, nil, legacy},
		"an old server agrees to anything":   {Modern, script{"server/discover": replying(`{}`)}, legacy},
		"a refusal without an id": {Legacy, script{
			"initialize":      func(p *peer, _ call) { p.say(`{"jsonrpc":"2.0","id":null,"error":` + unknownMethod + `}`) },
			"server/discover": replying(discovered),
		}, modern},
		"a version in the error's data": {Legacy, script{
			"initialize": accepting("2024-10-07", `{"code":-32602,"data":{"supported":["2024-10-07"]}}`), "server/discover": exits,
		}, Info{Protocol: "2024-10-07", Instructions: "Be brief."}},
		"a version in the error's prose": {Legacy, script{
			"initialize": accepting("2025-03-26", `{"message":"only 2025-03-26 works"}`), "server/discover": exits,
		}, Info{Protocol: "2025-03-26", Instructions: "Be brief."}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := start(t, Options{}, test.script).Handshake(within(t, time.Minute), test.first)
			if err != nil || got != test.want {
				t.Errorf("got %+v, %v; want %+v", got, err, test.want)
			}
		})
	}
}

func TestHandshakeGivesUp(t *testing.T) {
	n := 0
	refuse := func(p *peer, c call) {
		n++
		p.say(c.failure(fmt.Sprintf(`{"message":"refusal %d","data":{"supported":["%d-01-01"]}}`, n, 3000+n)))
	}
	_, err := start(t, Options{}, script{"initialize": refuse, "server/discover": refuse}).Handshake(t.Context(), Legacy)
	wantIn(t, fmt.Sprint(err), "refusal 1")
}

func TestHandshakeWithASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, Options{}, script{
			"initialize":              silent,
			"notifications/cancelled": func(*peer, call) { t.Error("initialize must not be cancelled") },
		})
		if _, err := c.Handshake(within(t, time.Second), Legacy); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		synctest.Wait()
	})
}
