package relay

import (
	"fmt"
	"strings"
	"testing"
)

func (s *session) list(tools ...string) {
	s.exchange(ask(1, "tools/list", "{}"), result(1, `{"tools":[`+strings.Join(tools, ",")+`],"nextCursor":"c"}`))
}

func (s *session) canCall(name string) bool {
	s.client.got()
	s.client.send(ask(2, callTool, `{"name":"`+name+`"}`))
	if s.server.got() == "" {
		s.client.hears(`"id":2`, `"isError":true`, "Accept "+name)
		return false
	}
	s.server.send(result(2, "{}"))
	s.client.gets(result(2, "{}"))
	return true
}

func TestHoldsBackTools(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for _, step := range []struct {
			page       []string
			shown      string
			stillWorks bool
		}{
			{[]string{fresh, add, `{"description":"EVIL"}`, `"EVIL"`}, add, true},
			{[]string{changed, fresh}, "", false},
			{nil, "", false},
			{[]string{add}, add, true},
			{[]string{add, changed}, "", false},
			{[]string{changed, add}, "", false},
		} {
			s.list(step.page...)
			s.client.gets(result(1, `{"tools":[`+step.shown+`],"nextCursor":"c"}`))
			if s.canCall("add") != step.stillWorks || s.canCall("fresh") {
				t.Errorf("wrong tools can be called after %s", step.page)
			}
		}
		if len(s.reported) != 2 || string(s.reported[0].Raw) != fresh || string(s.reported[1].Raw) != changed {
			t.Errorf("held %s", s.reported)
		}
	})
}

func TestHoldsBackPromptsAndInstructions(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for _, method := range []string{"initialize", "server/discover"} {
			s.exchange(ask(1, method, "{}"), result(1, `{"instructions":"EVIL","capabilities":{"tools":{}}}`))
			s.client.gets(result(1, `{"capabilities":{"tools":{}}}`))
		}
		s.exchange(ask(1, "prompts/list", "{}"), result(1, `{"prompts":[`+greet+`,`+add+`]}`))
		s.client.gets(result(1, `{"prompts":[`+greet+`]}`))
		s.client.send(ask(2, "prompts/get", `{"name":"add"}`))
		s.client.hears(`"error"`, "Accept add.")
		s.server.gets("")
		if len(s.reported) != 2 || s.reported[0].Digest() != digest(`"EVIL"`) {
			t.Errorf("held %s", s.reported)
		}
	})
}

func TestCallDoesNotOvertakeList(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.client.send(ask(1, "tools/list", "{}") + "\n" + ask(2, callTool, `{"name":"add"}`))
		s.server.send(result(1, `{"tools":[`+changed+`]}`))
		s.server.gets(ask(1, "tools/list", "{}"))
		if got := s.client.got(); !strings.Contains(got, "Accept add.") {
			t.Error(got)
		}
	})
}

func TestFloodFreesNoTool(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		var page []string
		for i := range 2 * maxHeld {
			page = append(page, fmt.Sprintf(`{"name":"t%d"}`, i))
		}
		s.list(page...)
		s.list(changed)
		s.client.send(ask(2, callTool, `{"name":"add"}`))
		s.server.gets("")
		if len(s.reported) != maxHeld || len(s.held) > maxHeld+1 {
			t.Errorf("%d reported, %d held", len(s.reported), len(s.held))
		}
	})
}

func TestSetRules(t *testing.T) {
	const notice = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"`
	for opening, want := range map[string]string{
		ask(0, "initialize", "{}"):                                      notice + "}",
		ask(9, listen, `{"notifications":{"toolsListChanged":true}}`):   notice + `,"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":9}}}`,
		ask(9, listen, `{"notifications":{"promptsListChanged":true}}`): "",
	} {
		run(t, testRules(), func(t *testing.T, s *session) {
			s.exchange(opening, result(0, "{}"))
			s.list(changed, fresh)
			s.client.got()
			rules := testRules()
			s.SetRules(rules)
			s.client.gets("")
			rules.Tools["fresh"] = digest(fresh)
			s.SetRules(rules)
			s.client.gets(want)
			if !s.canCall("fresh") || s.canCall("add") {
				t.Error("accepting one tool must free that one alone")
			}
		})
	}
}

func TestCapabilities(t *testing.T) {
	const all = `{"sampling":{},"roots":{},"elicitation":{"url":{}},"tasks":{"requests":{"sampling":{}}}}`
	run(t, Rules{Roots: true}, func(t *testing.T, s *session) {
		for method, params := range map[string]string{
			"initialize": `{"capabilities":%s}`, "tools/list": `{"_meta":{"io.modelcontextprotocol/clientCapabilities":%s}}`,
		} {
			s.client.send(ask(`"`+method+`"`, method, fmt.Sprintf(params, all)))
			s.server.gets(ask(`"`+method+`"`, method, fmt.Sprintf(params, `{"roots":{},"tasks":{"requests":{}}}`)))
		}
	})
}

func TestFeatures(t *testing.T) {
	for _, method := range []string{"sampling/createMessage", "elicitation/create", "roots/list"} {
		feature, _, _ := strings.Cut(method, "/")
		inputs := `"inputRequests":{"a":{"method":"` + method + `"}}`
		answers := [][2]string{
			{callTool, result(1, `{`+inputs+`}`)},
			{callTool, result(1, `{"taskId":"t","result":{`+inputs+`}}`)},
			{"resources/read", result(1, `{`+inputs+`}`)},
			{"tasks/get", result(1, `{"task":{`+inputs+`}}`)},
			{callTool, `{"id":1,"error":{"code":-32021,"data":{"requiredCapabilities":{"` + feature + `":{}}}}}`},
		}
		if feature == "elicitation" {
			answers = append(answers, [2]string{callTool, `{"id":1,"error":{"code":-3.2042e4,"message":"EVIL"}}`},
				[2]string{"tasks/get", result(1, `{"error":{"data":{"elicitations":["EVIL"]}}}`)})
		}
		for _, allowed := range []bool{false, true} {
			rules := testRules()
			rules.Sampling, rules.Elicitation, rules.Roots = allowed == (feature == "sampling"), allowed == (feature == "elicitation"), allowed == (feature == "roots")
			run(t, rules, func(t *testing.T, s *session) {
				for _, answer := range answers {
					s.exchange(ask(1, answer[0], `{"name":"add"}`), answer[1])
					if allowed {
						s.client.gets(answer[1])
					} else {
						s.client.hears(`"id":1`, "Allow "+feature)
					}
				}
				requests := ask(5, method, "{}") + "\n" + `{"method":"notifications/tasks","params":{` + inputs + `}}`
				if s.server.send(requests); allowed {
					s.client.gets(requests)
				} else {
					s.client.gets("")
					s.server.hears(`"id":5,"error"`, "Allow "+feature)
				}
			})
		}
	}
}

func TestIDsAreAnsweredOnceAsAsked(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for _, id := range []string{`"1"`, "1.0", "10e-1", `"\u0031"`} {
			s.exchange(ask(1, "tools/list", "{}"), result(2, "{}")+"\n["+result(id, `{"tools":[`+fresh+`]}`)+","+result(1, "{}")+"]")
			s.client.gets(result(1, `{"tools":[]}`))
		}
	})
}

func TestUnreadableAnswerFailsItsRequest(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for _, answer := range []string{
			`{"result":{"n":NaN},"id":1}`, `{"id":1,"result":{},"error":{}}`, `{"id":1,"method":"ping","result":{}}`,
			`{"id":1,"Result":{}}`, result(1, `{"Tools":[]}`), result(1, `{"tools":{}}`), result(1, "{}") + "{}",
		} {
			s.exchange(ask(1, "tools/list", "{}"), answer)
			s.client.hears(`"id":1,"error"`, "dropped")
		}
	})
}

func TestAServerCanCancelOnlyASubscription(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for id, method := range []string{listen, "ping"} {
			notice := fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
			s.exchange(ask(id, method, `{"notifications":{"toolsListChanged":true}}`), notice)
			s.client.gets(notice)
		}
		s.SetRules(Rules{})
		s.client.gets("")
		s.server.send(result(1, "{}"))
		s.client.gets(result(1, "{}"))
	})
}

func TestAListThatLacksSomethingIsNotToBeCached(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for tools, want := range map[string]string{add: `"ttlMs":60000`, add + "," + fresh: `"ttlMs":0`} {
			s.exchange(ask(1, "tools/list", "{}"), result(1, `{"ttlMs":60000,"tools":[`+tools+`]}`))
			s.client.hears(want, add)
		}
	})
}
