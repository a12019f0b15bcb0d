package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"belljar/internal/api"
)

const (
	defaultTimeout = time.Minute
	defaultWait    = 10 * time.Second
)

// Request sends a server a message. The file that it is about, and all that were opened before,
// are first brought up to date with the guest's disk.
func (b *Broker) Request(ctx context.Context, g Guest, name string, r api.LSPRequest) (answer api.LSPAnswer, err error) {
	if r.Method == "" {
		return answer, api.Errorf(api.Invalid, "name a method, such as textDocument/hover")
	}
	if slices.Contains([]string{"initialize", "initialized", "shutdown", "exit", "textDocument/didOpen", "textDocument/didChange", "textDocument/didClose"}, r.Method) {
		return answer, api.Errorf(api.Invalid, "the broker sends %s itself. Start or stop the server, or write the file and ask about it", r.Method)
	}
	var params any
	if len(r.Params) > 0 && string(r.Params) != "null" {
		params = r.Params
	}
	fields := map[string]json.RawMessage{}
	if r.Path != "" && params != nil && json.Unmarshal(r.Params, &fields) != nil {
		return answer, api.Errorf(api.Invalid, "with a path, params must be an object")
	}
	timeout := cmp.Or(r.Timeout.Duration(), defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, api.Errorf(api.TimedOut, "the language server did not answer in %v. Allow it more time, or start it again", timeout))
	defer cancel()
	// A command may have been carried out, even if no answer came.
	err = b.with(ctx, g, name, r.Method != "workspace/executeCommand", func(s *session) error {
		var uri string
		if r.Path != "" {
			uri = uriOf(resolve(s.spec.Root, r.Path))
			fields["textDocument"], _ = json.Marshal(object{"uri": uri})
			params = fields
		} else {
			_ = json.Unmarshal(section(r.Params, "textDocument.uri"), &uri) // Not every method is about a file.
		}
		err := s.sync(ctx, pathOf(uri), false)
		if err == nil && r.Notify {
			err = s.notify(ctx, r.Method, params)
		} else if err == nil {
			answer, err = s.call(ctx, r.Method, params)
		}
		return err
	})
	return answer, err
}

// Diagnostics gives those of a file, and waits for so long until they are of the file as it is now.
// With no file, it gives the latest of every file at once.
func (b *Broker) Diagnostics(ctx context.Context, g Guest, name, file string, wait time.Duration) (list []api.FileDiagnostics, err error) {
	wait = cmp.Or(wait, defaultWait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait+defaultTimeout, api.Errorf(api.TimedOut, "the language server takes no files. Start it again"))
	defer cancel()
	err = b.with(ctx, g, name, true, func(s *session) error {
		if file == "" {
			err := s.sync(ctx, "", false)
			list = s.all()
			return err
		}
		found, err := s.diagnose(ctx, resolve(s.spec.Root, file), wait)
		list = []api.FileDiagnostics{found}
		return err
	})
	return list, err
}
