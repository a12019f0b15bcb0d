package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"belljar/internal/api"
	"belljar/internal/guest"
	"belljar/internal/text"
)

const startTimeout = 2 * time.Minute

// session is one run of a server.
type session struct {
	*conn
	client *guest.Client
	spec   api.LanguageServer
	// ready is closed after the handshake, and ended once the process is gone.
	ready, ended chan struct{}
	capabilities json.RawMessage
	documents
	diagnostics
}

func newSession(client *guest.Client, spec api.LanguageServer) *session {
	s := &session{client: client, spec: spec, ready: make(chan struct{}), ended: make(chan struct{})}
	s.conn = newConn(s.handle)
	s.documents = documents{turn: make(chan struct{}, 1)}
	s.diagnostics = diagnostics{files: map[string]*finding{}, news: make(chan struct{})}
	return s
}

// run starts the server, and returns once it has ended. It belongs to no caller: one that gives up
// does not spoil the start for the others.
func (s *session) run(env []string) {
	ctx, cancel := context.WithTimeoutCause(s.life, startTimeout, s.failure("did not start in %v", startTimeout))
	defer cancel()
	output, stdout := io.Pipe()
	stderr := &guest.Capture{Limit: 600, Tail: true}
	p, err := s.start(ctx, env, stdout, stderr)
	if err != nil {
		s.fail(err)
		return
	}
	var tasks sync.WaitGroup
	tasks.Go(func() {
		exit, err := p.Wait(s.life)
		if err == nil {
			err = fmt.Errorf("it exited with code %d", exit.Code)
		}
		_ = stdout.CloseWithError(err)
	})
	tasks.Go(func() {
		reason := s.read(output).Error()
		if said := strings.TrimSpace(stderr.String()); said != "" {
			reason += ", having said: " + said
		}
		s.fail(s.failure("stopped: %s", text.Line(reason)))
		_ = output.Close()
	})
	// A write to a guest that reads nothing ends only with the stream, so this is not waited for.
	go s.write(p.Stdin())
	if err := s.initialize(ctx); err != nil {
		s.fail(err)
	} else {
		close(s.ready)
	}
	tasks.Wait()
	p.End(s.life)
}

func (s *session) failure(format string, args ...any) error {
	return api.Errorf(api.GuestFailed, "the language server %s "+format, append([]any{s.spec.Name}, args...)...)
}

func (s *session) start(ctx context.Context, env []string, stdout, stderr io.Writer) (*guest.Process, error) {
	list, missing := commands(s.spec)
	for _, argv := range list {
		p, err := s.client.Start(ctx, guest.Command{Argv: argv, Env: env, Dir: s.spec.Root}, stdout, stderr)
		refusal, refused := errors.AsType[*guest.Refusal](err)
		if !refused {
			return p, err
		}
		if refusal.Code != 127 {
			return nil, api.Errorf(api.Invalid, "cannot start the language server: %s", show(refusal.Text))
		}
	}
	return nil, missing
}

func (s *session) folders() []object {
	return []object{{"uri": uriOf(s.spec.Root), "name": path.Base(s.spec.Root)}}
}

// offered is what we can do. We offer to watch no files and to apply no edits.
const offered = `{
	"general": {"positionEncodings": ["utf-16"]},
	"workspace": {"configuration": true, "workspaceFolders": true, "symbol": {}, "workspaceEdit": {"documentChanges": true}},
	"textDocument": {
		"synchronization": {"didSave": true}, "publishDiagnostics": {"versionSupport": true, "relatedInformation": true}, "diagnostic": {},
		"hover": {"contentFormat": ["markdown", "plaintext"]}, "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
		"completion": {}, "signatureHelp": {}, "declaration": {}, "definition": {}, "typeDefinition": {}, "implementation": {},
		"references": {}, "rename": {}, "formatting": {}, "callHierarchy": {}, "typeHierarchy": {},
		"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source"]}}}
	}
}`

func (s *session) initialize(ctx context.Context) error {
	params := object{
		"processId": nil, "clientInfo": object{"name": "belljar"}, "capabilities": json.RawMessage(offered),
		"rootUri": uriOf(s.spec.Root), "rootPath": s.spec.Root, "workspaceFolders": s.folders(),
	}
	if s.spec.Options != nil {
		params["initializationOptions"] = s.spec.Options
	}
	answer, err := s.call(ctx, "initialize", params)
	if err != nil {
		return err
	}
	if answer.Error != nil {
		return s.failure("would not start: %s", show(answer.Error.Message))
	}
	var result struct{ Capabilities json.RawMessage }
	if json.Unmarshal(answer.Result, &result) != nil || len(result.Capabilities) > maxSpec {
		return s.failure("did not say what it can do")
	}
	s.capabilities = result.Capabilities
	if err = s.notify(ctx, "initialized", object{}); err != nil {
		return err
	}
	// Some servers do nothing until they have been told their settings, even if there are none.
	var settings any = object{}
	if s.spec.Settings != nil {
		settings = s.spec.Settings
	}
	return s.notify(ctx, "workspace/didChangeConfiguration", object{"settings": settings})
}

// can says whether the server has a capability, which is at a dotted path.
func (s *session) can(capability string) bool {
	value := string(section(s.capabilities, capability))
	return value != "" && value != "null" && value != "false"
}

// section is the part of some JSON that is at a dotted path, or nil.
func section(value json.RawMessage, dotted string) json.RawMessage {
	for key := range strings.FieldsFuncSeq(dotted, func(r rune) bool { return r == '.' }) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) != nil {
			return nil
		}
		value = fields[key]
	}
	return value
}

func (s *session) handle(method string, params json.RawMessage) (result any, known bool) {
	switch method {
	case "textDocument/publishDiagnostics":
		s.publish(params)
	case "workspace/configuration":
		var asked struct{ Items []struct{ Section string } }
		if len(params) > maxSpec || json.Unmarshal(params, &asked) != nil || len(asked.Items) > maxSections {
			return nil, false
		}
		return sections{s.spec.Settings, asked.Items}, true
	case "workspace/workspaceFolders":
		return s.folders(), true
	case "workspace/applyEdit":
		return object{"applied": false, "failureReason": "this client applies no edits"}, true
	case "window/showDocument":
		return object{"success": false}, true
	case "client/registerCapability", "client/unregisterCapability", "window/workDoneProgress/create", "window/showMessageRequest":
	default:
		return nil, strings.HasSuffix(method, "/refresh")
	}
	return nil, true
}

const maxSections = 128

// sections answers a request for settings. It takes up room only when its turn to be sent comes.
type sections struct {
	settings json.RawMessage
	items    []struct{ Section string }
}

func (s sections) MarshalJSON() ([]byte, error) {
	values := make([]json.RawMessage, len(s.items))
	for i, item := range s.items {
		values[i] = section(s.settings, item.Section)
	}
	return json.Marshal(values)
}

// stop ends the server, politely if it lets us.
func (s *session) stop(ctx context.Context) {
	polite, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := s.call(polite, "shutdown", nil); err == nil && s.notify(polite, "exit", nil) == nil {
		select {
		case <-s.ended:
		case <-polite.Done():
		}
	}
	s.fail(api.Errorf(api.Conflict, "the language server %s was stopped", s.spec.Name))
	select {
	case <-s.ended:
	case <-ctx.Done():
	}
}
