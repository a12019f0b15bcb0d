package server

import (
	"context"
	"strings"
	"time"

	"belljar/internal/api"
)

func (s *Server) sandboxRoutes() {
	handle(s, route{anyTenant, "POST /sandboxes", "claim", "Claim a sandbox"}, s.claim)
	handle(s, route{ownToken, "GET /sandboxes", "listSandboxes", "List the caller's sandboxes"}, s.listSandboxes)
	handle(s, route{ownToken, "GET /sandboxes/{id}", "getSandbox", "Describe a sandbox, without waking it"},
		func(ctx context.Context, in *InSandbox) (api.Sandbox, error) { return s.fleet.Get(caller(ctx), in.ID) })
	handle(s, route{anyTenant, "PATCH /sandboxes/{id}", "updateSandbox", "Renew a sandbox's lease, or change its settings"},
		func(ctx context.Context, in *struct {
			InSandbox
			Body api.Update
		}) (api.Sandbox, error) {
			return s.fleet.Update(ctx, caller(ctx), in.ID, in.Body)
		})
	handleEmpty(s, route{anyTenant, "DELETE /sandboxes/{id}", "release", "End a sandbox, and delete its files"},
		func(ctx context.Context, in *InSandbox) error { return s.fleet.Release(caller(ctx), in.ID) })
	handle(s, route{anyTenant, "POST /sandboxes/{id}/hibernate", "hibernate", "Save a sandbox to disk, and free its memory"}, onSandbox(s.fleet.Hibernate))
	handle(s, route{ownToken, "POST /sandboxes/{id}/wake", "wake", "Wake a sandbox, as any use of it does"}, onSandbox(s.fleet.Wake))
	handle(s, route{anyTenant, "POST /sandboxes/{id}/reboot", "reboot", "Start a sandbox afresh with its files, and without its processes"}, onSandbox(s.fleet.Reboot))
	handle(s, route{ownToken, "GET /sandboxes/{id}/metrics", "sandboxMetrics", "Say how much CPU time, memory and disk a sandbox uses"}, s.sandboxMetrics)
	handle(s, route{anyTenant, "POST /sandboxes/{id}/fork", "fork", "Copy a sandbox's memory, processes and files"},
		func(ctx context.Context, in *struct {
			InSandbox
			Body *api.Fork
		}) ([]api.Sandbox, error) {
			return s.fleet.Fork(ctx, caller(ctx), in.ID, given(in.Body))
		})
	handleLines(s, route{ownToken, "GET /sandboxes/{id}/activity", "activity", "Read or follow a sandbox's record"}, s.activity)
}

func (s *Server) claim(ctx context.Context, in *struct {
	// Hops is read by placeClaim. Only a redirect sets it.
	Hops int `query:"hops" minimum:"0" hidden:"true"`
	Body *api.Claim
}) (api.Sandbox, error) {
	began := time.Now()
	box, err := s.fleet.Claim(ctx, caller(ctx), given(in.Body))
	if err == nil {
		s.metrics.claims.add(labels("source", string(box.Source)), time.Since(began))
		callOf(ctx).sandbox = box.ID
	}
	return box, err
}

func (s *Server) listSandboxes(ctx context.Context, in *struct {
	Labels []string `query:"label,explode" doc:"NAME=VALUE. A sandbox must have all that are given"`
}) ([]api.Sandbox, error) {
	wanted := map[string]string{}
	for _, label := range in.Labels {
		name, value, ok := strings.Cut(label, "=")
		if old, twice := wanted[name]; !ok || twice && old != value {
			return nil, api.Errorf(api.Invalid, "give each label once, as NAME=VALUE")
		}
		wanted[name] = value
	}
	return s.fleet.List(caller(ctx), wanted)
}

func (s *Server) activity(ctx context.Context, in *struct {
	InSandbox
	After  int64 `query:"after" minimum:"0" doc:"Leave out the events up to this sequence number"`
	Follow bool  `query:"follow" doc:"Go on until the sandbox ends"`
}, out *lines[api.Event]) error {
	life, err := s.fleet.Lifetime(caller(ctx), in.ID)
	if err != nil {
		return err
	}
	// A caller that does not read would keep the record open, and so on the disk, after its sandbox.
	callOf(ctx).when(life, callOf(ctx).hurry)
	// A follower is told that the stream is open, but not before it is known that there is a record.
	after := in.After
	send := func(e api.Event) error {
		after = e.Sequence
		return out.Send(e)
	}
	if err := s.fleet.Activity(ctx, caller(ctx), in.ID, after, false, send); err != nil || !in.Follow {
		return err
	}
	if err := out.Begin(); err != nil {
		return err
	}
	return s.fleet.Activity(ctx, caller(ctx), in.ID, after, true, send)
}

func (s *Server) snapshotRoutes() {
	handle(s, route{anyTenant, "POST /sandboxes/{id}/checkpoint", "checkpoint", "Save a sandbox as it is, to branch from"}, onSandbox(s.fleet.Checkpoint))
	handle(s, route{anyTenant, "POST /sandboxes/{id}/promote", "promote", "Save a sandbox as a named template"},
		func(ctx context.Context, in *struct {
			InSandbox
			Body api.Promotion
		}) (api.Snapshot, error) {
			return s.fleet.Promote(ctx, caller(ctx), in.ID, in.Body.Name)
		})
	handle(s, route{anyTenant, "GET /checkpoints", "listCheckpoints", "List the caller's checkpoints"}, lookedUp(s.fleet.Checkpoints))
	handle(s, route{anyTenant, "GET /templates", "listTemplates", "List the caller's templates"}, lookedUp(s.fleet.Templates))
	handleEmpty(s, route{anyTenant, "DELETE /checkpoints/{checkpoint}", "deleteCheckpoint", "Delete a checkpoint"},
		func(ctx context.Context, in *struct {
			ID string `path:"checkpoint"`
		}) error {
			return s.fleet.DeleteCheckpoint(caller(ctx), in.ID)
		})
	handleEmpty(s, route{anyTenant, "DELETE /templates/{name}", "deleteTemplate", "Delete a template"},
		func(ctx context.Context, in *Named) error { return s.fleet.DeleteTemplate(caller(ctx), in.Name) })
}
