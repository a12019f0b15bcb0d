package server

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"path/filepath"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"belljar/internal/catalog"
	"belljar/internal/vetapi"
)

// Vetting is what the vetting service needs.
type Vetting struct {
	// Home holds a single node's signing keys.
	Home string
	// Vetter makes the pipeline, which asks for the key at each use.
	Vetter func(key func() (ed25519.PrivateKey, error)) catalog.Vetter
}

// openCatalog opens it beside the rest of the start, which then calls start.
func (s *Server) openCatalog(v *Vetting) (start func() error) {
	if v == nil {
		return func() error { return nil }
	}
	s.home = v.Home
	vetter := func(context.Context) (catalog.Vetter, error) { return v.Vetter(s.signingKey), nil }
	var opening sync.WaitGroup
	var err error
	opening.Go(func() {
		s.catalog, err = catalog.Open(catalog.Config{Dir: filepath.Join(s.dir, catalogFolder), Log: s.log, Cluster: s.node, Objects: s.bucket, Vetter: vetter, Sign: s.sign}, s.settings.Load().Vetting)
	})
	closeOnce := sync.OnceValue(func() error {
		if opening.Wait(); s.catalog == nil {
			return nil
		}
		return s.catalog.Close()
	})
	s.undo = append(s.undo, closeOnce)
	return func() error {
		if opening.Wait(); err != nil {
			return err
		}
		// Its runs end before the sandboxes hibernate.
		s.undo = append(s.undo, closeOnce)
		return s.catalog.Start(context.Background())
	}
}

// forgetVetting comes before a tenant is removed, so that a later one of its name inherits nothing.
func (s *Server) forgetVetting(ctx context.Context, tenant string) error {
	if s.catalog == nil || !s.hasTenant(tenant) {
		return nil
	}
	if err := s.forgetRates(ctx, tenant); err != nil {
		return err
	}
	return s.catalog.ForgetTenant(context.WithoutCancel(ctx), tenant)
}

// vetCaller is who made the request, under the name that goes on record.
func vetCaller(ctx context.Context) catalog.Caller {
	c := callOf(ctx)
	return catalog.Caller{Tenant: c.who.Tenant, Name: cmp.Or(c.tokenName, c.who.Tenant, "root")}
}

func (s *Server) vettingRoutes() {
	if s.catalog != nil {
		s.scanRoutes()
		s.toolRoutes()
		s.reviewRoutes()
		s.watchRoutes()
		s.upkeepRoutes()
	}
}

// vetting marks a route as the vetting service's, and limits its calls.
func (s *Server) vetting(op *huma.Operation) {
	op.Tags = []string{"vetting"}
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		if err := s.allowCall(vetCaller(ctx.Context())); err != nil {
			callOf(ctx.Context()).refuse(ctx.Context(), err)
			return
		}
		next(ctx)
	})
}

// handleVet is handle for a route of the vetting service.
func handleVet[In, Out any](s *Server, r route, f func(context.Context, catalog.Caller, *In) (Out, error), options ...option) {
	handle(s, r, func(ctx context.Context, in *In) (Out, error) { return f(ctx, vetCaller(ctx), in) }, append(options, s.vetting)...)
}

// handleVetEmpty is handleEmpty for a route of the vetting service.
func handleVetEmpty[In any](s *Server, r route, f func(context.Context, catalog.Caller, *In) error) {
	handleEmpty(s, r, func(ctx context.Context, in *In) error { return f(ctx, vetCaller(ctx), in) }, s.vetting)
}

// handlePaged adds a route that reads one page of a list.
func handlePaged[T any](s *Server, r route, f func(context.Context, catalog.Caller, vetapi.Page) (vetapi.List[T], error)) {
	handleVet(s, r, func(ctx context.Context, who catalog.Caller, in *vetapi.Page) (vetapi.List[T], error) {
		return f(ctx, who, *in)
	})
}

// ByID is the input of a route that names one thing of the vetting service.
type ByID struct {
	ID string `path:"id" maxLength:"100"`
}

func (s *Server) upkeepRoutes() {
	handleVet(s, route{rootOnly, "GET /queue", "queue", "List the runs under way, and those that wait"},
		func(ctx context.Context, who catalog.Caller, _ *struct{}) (vetapi.Queue, error) {
			return s.catalog.Queue(ctx, who)
		})
	handlePaged(s, route{rootOnly, "GET /selfchecks", "listSelfchecks", "List the self-checks, newest first"}, s.catalog.Selfchecks)
	handleVetEmpty(s, route{rootOnly, "POST /selfchecks", "startSelfcheck", "Queue a self-check"},
		func(ctx context.Context, who catalog.Caller, _ *struct{}) error {
			return s.catalog.StartSelfcheck(ctx, who)
		})
	handleVet(s, route{rootOnly, "POST /keys/rotate", "rotateKey", "Sign with a new key, and return the JWKS, which keeps the old ones"},
		func(context.Context, catalog.Caller, *struct{}) (json.RawMessage, error) { return s.rotateKey() })
}
