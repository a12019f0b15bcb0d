package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"os"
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

func TestSilenceEndsTheWait(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.client.send(ask(1, "ping", `{}`))
		s.client.out.Close()
		if err := <-s.result; err == nil {
			t.Error("no error")
		}
		s.client.hears(`"id":1,"error"`, "silent")
	})
}

func TestServerThatDoesNotRead(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.server.deaf <- struct{}{}
		defer func() { <-s.server.deaf }()
		s.client.send(ask(1, "ping", `{}`))
		s.client.send(ask(2, "ping", `{}`))
		for id := range 2 * maxQueued {
			s.server.send(ask(id, "roots/list", "{}"))
		}
		s.server.send(result(1, "{}"))
		s.client.gets(result(1, "{}"))
		s.client.out.Close()
		if err := <-s.result; err == nil || !strings.Contains(err.Error(), "not read its input") {
			t.Error(err)
		}
		s.client.hears(`"id":2,"error"`)
	})
}

func TestClientThatDoesNotRead(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.client.deaf <- struct{}{}
		defer func() { <-s.client.deaf }()
		for id := range 10 {
			s.client.send(ask(id, callTool, `{"name":"fresh"}`))
		}
		s.client.send(ask(10, "ping", "{}"))
		s.server.gets(ask(10, "ping", "{}"))
		s.cancel()
		if err := <-s.result; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
}

func TestTooLarge(t *testing.T) {
	huge := `{"id":9,"text":"\"` + strings.Repeat("x", 2<<20) + `"}`
	run(t, testRules(), func(t *testing.T, s *session) {
		for _, answer := range []string{result(1, huge), `{"result":` + huge + `,"id":1}`, huge[8:]} {
			s.exchange(ask(1, "ping", "{}"), answer)
			s.client.hears(`"id":1,"error"`, "larger than 1 MiB")
		}
		s.client.send(`{"method":"ping","params":` + huge + `,"id":2}`)
		s.client.hears(`"id":2,"error"`, "larger than 1 MiB")
		s.exchange(ask(3, "ping", "{}"), ask(3, "ping", huge))
		s.server.hears(`"id":3,"error"`, "larger than 1 MiB")
		s.server.send(result(3, "{}"))
		s.client.gets(result(3, "{}"))
	})
}

func TestNoiseIsLoggedWithinBounds(t *testing.T) {
	run(t, testRules(), func(t *testing.T, s *session) {
		s.server.send(strings.Repeat("\x1b[2Jready"+strings.Repeat(".", 3000)+"\n", 300))
		s.client.gets("")
		if len(s.logs) != maxLogged || len(s.logs[0]) > 600 || strings.Contains(s.logs[0], "\x1b") || !strings.Contains(s.logs[0], "ready") {
			t.Errorf("%d lines, from %q", len(s.logs), s.logs[0])
		}
	})
}

func TestBlockedIsToldToTheCall(t *testing.T) {
	call := ask(1, callTool, `{"name":"add"}`)
	const note = `{"type":"text","text":"No a.test."}`
	run(t, testRules(), func(t *testing.T, s *session) {
		for answer, want := range map[string]string{
			result(1, `{"content":[{}]}`):                result(1, `{"content":[{}]}`),
			result(1, `{"content":[{}],"isError":true}`): result(1, `{"content":[{},`+note+`],"isError":true}`),
			`{"id":1,"error":{"message":"x"}}`:           `{"id":1,"error":{"message":"x\nNo a.test."}}`,
		} {
			s.network = []string{"From before the call."}
			s.client.send(call)
			s.network = append(s.network, "No a.test.")
			s.server.send(answer)
			s.client.gets(want)
		}
		s.client.send(call)
		s.server.got()
		s.network = []string{"No a.test."}
		s.server.send(result(1, `{"taskId":"t"}`))
		s.client.gets(result(1, `{"taskId":"t"}`))
		s.exchange(ask(2, "tasks/get", "{}"), result(2, `{"result":{"content":[],"isError":true}}`))
		s.client.gets(result(2, `{"result":{"content":[`+note+`],"isError":true}}`))
	})
}

// BenchmarkCall is the round trip of a trivial call over pipes, with and without the relay.
func BenchmarkCall(b *testing.B) {
	request := []byte(ask(1, callTool, `{"name":"add","arguments":{"a":1,"b":2}}`) + "\n")
	answer := []byte(result(1, `{"content":[{"type":"text","text":"3"}]}`) + "\n")
	for _, way := range []string{"direct", "relayed"} {
		b.Run(way, func(b *testing.B) {
			pipe := func() (*os.File, *os.File) {
				r, w, err := os.Pipe()
				if err != nil {
					b.Fatal(err)
				}
				b.Cleanup(func() { w.Close(); r.Close() })
				return r, w
			}
			serverReads, send := pipe()
			receive, serverWrites := pipe()
			if way == "relayed" {
				serverIn, serverOut := send, receive
				var clientIn, clientOut *os.File
				clientIn, send = pipe()
				receive, clientOut = pipe()
				go New(Config{Rules: testRules()}).Run(b.Context(), clientIn, clientOut, serverIn, serverOut)
			}
			go func() {
				for lines := bufio.NewScanner(serverReads); lines.Scan(); {
					serverWrites.Write(answer)
				}
			}()
			b.ReportAllocs()
			for lines := bufio.NewReader(receive); b.Loop(); {
				send.Write(request)
				if got, _ := lines.ReadSlice('\n'); !bytes.Equal(got, answer) {
					b.Fatalf("got %s", got)
				}
			}
		})
	}
}
