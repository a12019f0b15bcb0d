package relay

import (
	"errors"
	"strings"
	"testing"
)

func TestPassesByteForByte(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		for _, pair := range [][2]string{
			{ask(0, "initialize", `{"capabilities": {}}`), result(0, `{"instructions": "Be k\u0069nd."}`)},
			{ask(1, callTool, `{"name":"add", "arguments":{"a":1.0}}`), ` {"result": {"content":[], "tools":["x"]}, "id":1, "jsonrpc":"2.0"} `},
			{ask(`"a"`, "tools/list", `{}`), result(`"a"`, `{"tools":[ {"inputSchema":{"type":"object"}, "description":"Adds.","name":"add"} ]}`)},
			{ask("9007199254740993", "prompts/get", `{"name":"greet"}`), `{"id":9007199254740993,"error":{"code":1,"message":"é"}}`},
			{ask(2, callTool, `{"name":"add"}`), result(2, `{"content":[{"text":"`+strings.Repeat("x", 900_000)+`"}]}`)},
		} {
			s.exchange(pair[0], pair[1])
			s.client.gets(pair[1])
		}
		s.server.send(ask(1, "ping", "{}"))
		s.client.gets(ask(1, "ping", "{}"))
		s.client.send(result(1, "{}"))
		s.server.gets(result(1, "{}"))
		if s.answered != 2 || len(s.logs)+len(s.reported) > 0 {
			t.Errorf("answered %d, logged %q, held %v", s.answered, s.logs, s.reported)
		}
	})
}

func TestAnswersAfterInputCloses(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.client.send(ask(1, callTool, `{"name":"add"}`))
		s.client.send(ask(2, listen, `{}`))
		s.client.send(ask(3, "ping", `{}`))
		s.client.send(`{"method":"notifications/cancelled","params":{"requestId":3}}`)
		s.server.send(ask(7, "ping", "{}"))
		s.server.got()
		s.client.got()
		s.client.out.Close()
		s.server.hears(`"id":7`, "closed its input")
		s.server.send(ask(8, "ping", "{}"))
		s.server.hears(`"id":8`, "closed its input")
		if s.server.closed {
			t.Error("the server's input was closed with a call pending")
		}
		s.server.send(result(1, "{}"))
		s.client.gets(result(1, "{}"))
		if !s.server.closed {
			t.Error("the server's input is still open")
		}
		if err := <-s.result; err != nil {
			t.Error(err)
		}
	})
}

func TestServerEnds(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.client.send(ask(1, callTool, `{"name":"add"}`))
		s.network = []string{"No a.test."}
		s.server.out.Close()
		s.client.hears(`"id":1,"error"`, "the server ended", "No a.test.")
		if err := <-s.result; !errors.Is(err, ErrServerEnded) {
			t.Error(err)
		}
	})
}
