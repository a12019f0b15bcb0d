// Package lsp runs language servers in guests, and lets many callers ask them plain questions.
//
// How to start each server is written down in the guest. So it goes wherever the guest's files go,
// into a hibernation, a fork or a template, and the host keeps only what is running.
package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"belljar/internal/api"
	"belljar/internal/guest"
	"belljar/internal/text"
)

const (
	specDir     = "/tmp/.belljar-lsp"
	specVersion = 1
	maxSpec     = 64 << 10
	maxRunning  = 8
	maxSpecs    = 64
)

var validName = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}$`)

// Guest is a sandbox that is awake.
type Guest struct {
	Client *guest.Client
	Env    []string
	Dir    string
}

// Broker holds the servers of any number of guests. Its zero value is ready, and a server ends with its guest.
type Broker struct {
	mu      sync.Mutex
	running map[*guest.Client]map[string]*session
}

type storedSpec struct {
	Version int `json:"version"`
	api.LanguageServer
}

// Start starts a server, in place of any that has its name.
func (b *Broker) Start(ctx context.Context, g Guest, spec api.LanguageServer) (none api.LanguageServerStatus, _ error) {
	spec.Language, spec.Root = strings.ToLower(spec.Language), resolve(g.Dir, spec.Root)
	list, err := commands(spec)
	if list == nil {
		return none, err
	}
	spec.Name = cmp.Or(spec.Name, spec.Language, path.Base(list[0][0]))
	if !validName().MatchString(spec.Name) {
		return none, api.Errorf(api.Invalid, "name the language server with at most 64 letters, digits, dots and dashes")
	}
	data, err := json.Marshal(storedSpec{specVersion, spec})
	if err != nil || len(data) > maxSpec {
		return none, api.Errorf(api.TooLarge, "a language server's command, options and settings must be JSON of at most %d KiB", maxSpec>>10)
	}
	if old := b.find(g, spec.Name); old != nil {
		old.stop(ctx)
	}
	s, err := b.launch(g, spec)
	if err == nil {
		if err = s.await(ctx); err == nil {
			err = g.Client.Write(ctx, []guest.File{{Path: path.Join(specDir, spec.Name), Mode: 0o644, Data: data}})
		}
		if err != nil {
			s.fail(err)
		}
	}
	if err != nil {
		return none, err
	}
	return s.status(), nil
}

// Stop ends a server, and forgets it.
func (b *Broker) Stop(ctx context.Context, g Guest, name string) error {
	s := b.find(g, name)
	if _, err := load(ctx, g, name); s == nil && api.CodeOf(err) == api.NotFound {
		return err
	}
	if err := g.Client.Write(ctx, []guest.File{{Path: path.Join(specDir, name), Remove: true}}); err != nil {
		return err
	}
	if s != nil {
		s.stop(ctx)
	}
	return nil
}

// List describes a guest's servers.
func (b *Broker) List(ctx context.Context, g Guest) ([]api.LanguageServerStatus, error) {
	names, err := g.Client.Names(ctx, specDir, maxSpecs)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	for name := range b.running[g.Client] {
		names = append(names, name)
	}
	b.mu.Unlock()
	slices.Sort(names)
	list := []api.LanguageServerStatus{}
	for _, name := range slices.Compact(names) {
		if s := b.find(g, name); s != nil {
			list = append(list, s.status())
		} else if spec, err := load(ctx, g, name); err == nil {
			list = append(list, api.LanguageServerStatus{LanguageServer: spec})
		}
	}
	return list, context.Cause(ctx)
}

// load reads a server's description. The guest may have changed it, but it is only ever run there.
func load(ctx context.Context, g Guest, name string) (none api.LanguageServer, _ error) {
	data, err := []byte(nil), fs.ErrNotExist
	if validName().MatchString(name) {
		data, err = readFile(ctx, g.Client, path.Join(specDir, name), maxSpec)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return none, api.Errorf(api.NotFound, "the sandbox has no language server named %s. Start one first", show(name))
	} else if err != nil {
		return none, err
	}
	var stored storedSpec
	if json.Unmarshal(data, &stored) != nil || stored.Version != specVersion || stored.Name != name {
		return none, api.Errorf(api.GuestFailed, "%s/%s is damaged, or from another version. Start the language server again", specDir, name)
	}
	return stored.LanguageServer, nil
}

// find returns a server that runs, or is starting.
func (b *Broker) find(g Guest, name string) *session {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.running[g.Client][name]; s != nil && s.life.Err() == nil {
		return s
	}
	return nil
}

// launch starts a server, unless another caller just has.
func (b *Broker) launch(g Guest, spec api.LanguageServer) (*session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	servers := b.running[g.Client]
	if s := servers[spec.Name]; s != nil && s.life.Err() == nil {
		return s, nil
	} else if s == nil && len(servers) >= maxRunning {
		return nil, api.Errorf(api.QuotaExceeded, "the sandbox runs %d language servers already. Stop one", maxRunning)
	}
	if b.running == nil {
		b.running = map[*guest.Client]map[string]*session{}
	}
	if servers == nil {
		servers = map[string]*session{}
		b.running[g.Client] = servers
	}
	s := newSession(g.Client, spec)
	servers[spec.Name] = s
	go func() {
		defer close(s.ended)
		s.run(g.Env)
		b.mu.Lock()
		defer b.mu.Unlock()
		if servers[spec.Name] != s {
			return
		}
		if delete(servers, spec.Name); len(servers) == 0 {
			delete(b.running, g.Client)
		}
	}()
	return s, nil
}

// with does a job with a server, which it starts if need be. With retry, a server that was running
// and dies under the job gets one more chance: it may have been dead before we knew.
func (b *Broker) with(ctx context.Context, g Guest, name string, retry bool, job func(*session) error) (err error) {
	defer func() {
		if err != nil {
			err = cmp.Or(context.Cause(ctx), err)
		}
	}()
	if s := b.find(g, name); s != nil {
		err := s.await(ctx)
		if err == nil {
			err = job(s)
		}
		if !retry || api.CodeOf(err) != api.GuestFailed || s.life.Err() == nil {
			return err
		}
	}
	spec, err := load(ctx, g, name)
	if err != nil {
		return err
	}
	s, err := b.launch(g, spec)
	if err == nil {
		err = s.await(ctx)
	}
	if err != nil {
		return err
	}
	return job(s)
}

// await waits for the handshake.
func (s *session) await(ctx context.Context) error {
	select {
	case <-s.ready:
		return nil
	case <-s.life.Done():
		return context.Cause(s.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *session) status() api.LanguageServerStatus {
	status := api.LanguageServerStatus{LanguageServer: s.spec, Running: true}
	select {
	case <-s.ready:
		status.Capabilities = s.capabilities
	default:
	}
	return status
}
