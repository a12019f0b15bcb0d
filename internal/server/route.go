package server

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/internal/api"
	"belljar/internal/fleet"
)

// To add routes, write a method like sandboxRoutes in a file of their own, and list it in routes.
//
//	handle(s, route{ownToken, "POST /sandboxes/{id}/things", "makeThing", "Make a thing"},
//		func(ctx context.Context, in *struct {
//			InSandbox
//			Force bool `query:"force"`
//			Body  api.Thing
//		}) (api.Thing, error) {
//			g, err := s.use(ctx, in.ID)
//			if err != nil {
//				return api.Thing{}, err
//			}
//			defer g.Done()
//			return makeThing(g.Context, g.Client, in.Body)
//		})
//
// Inputs are huma's, and a Body that is a pointer is optional. Return errors as they come: explain
// words them. For answers that are not one JSON value, see stream.go.
func (s *Server) routes() {
	s.sandboxRoutes()
	s.snapshotRoutes()
	s.poolRoutes()
	s.tenantRoutes()
	s.tokenRoutes()
	s.nodeRoutes()
	s.clusterRoutes()
	s.fileRoutes()
	s.execRoutes()
	s.processRoutes()
	s.portRoutes()
	s.previewRoutes()
	s.gitRoutes()
	s.lspRoutes()
	s.codeRoutes()
	s.vettingRoutes()
}

// access is the least that a caller must be.
type access string

const (
	rootOnly access = "root"
	// anyTenant includes root.
	anyTenant access = "tenant"
	// ownToken also admits a sandbox's own token, which sees no other sandbox.
	ownToken access = "sandbox"
)

// route is written without field names, so that none can be left out.
type route struct {
	who access
	// pattern is a method and a path below /v1. name is the OpenAPI operation's id.
	pattern, name, summary string
}

// InSandbox is the input of a route below /sandboxes/{id}. To embed it, huma needs it exported.
type InSandbox struct {
	ID string `path:"id"`
}

// option adjusts a route.
type option func(*huma.Operation)

// A JSON body must keep to these.
const (
	defaultBody = 1 << 20
	bodyTime    = 30 * time.Second
)

// maxBody lets a JSON body be larger than defaultBody.
func maxBody(bytes int64) option { return func(op *huma.Operation) { op.MaxBodyBytes = bytes } }

// described says more than a summary can, such as what a WebSocket's messages are.
func described(text string) option { return func(op *huma.Operation) { op.Description = text } }

// handle adds a route that answers with JSON.
func handle[In, Out any](s *Server, r route, f func(context.Context, *In) (Out, error), options ...option) {
	huma.Register(s.api, s.operation(r, options), func(ctx context.Context, in *In) (*struct{ Body Out }, error) {
		out, err := f(ctx, in)
		if err != nil {
			return nil, callOf(ctx).explain(ctx, err)
		}
		return &struct{ Body Out }{out}, nil
	})
}

// handleEmpty adds a route that answers 204.
func handleEmpty[In any](s *Server, r route, f func(context.Context, *In) error, options ...option) {
	huma.Register(s.api, s.operation(r, options), func(ctx context.Context, in *In) (*struct{}, error) {
		if err := f(ctx, in); err != nil {
			return nil, callOf(ctx).explain(ctx, err)
		}
		return nil, nil
	})
}

func (s *Server) operation(r route, options []option) huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	op := huma.Operation{
		OperationID: r.name, Method: method, Path: "/v1" + path, Summary: r.summary,
		MaxBodyBytes: defaultBody, BodyReadTimeout: bodyTime,
		Extensions: map[string]any{"x-access": r.who},
		Responses: map[string]*huma.Response{"default": {
			Description: "An error",
			Content:     map[string]*huma.MediaType{"application/json": {Schema: schemaOf[api.Error](s)}},
		}},
	}
	inSandbox := strings.HasPrefix(path, "/sandboxes/{id}")
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		c := callOf(ctx.Context())
		c.route = r.name
		if inSandbox {
			c.sandbox = ctx.Param("id")
		}
		if err := c.admit(r.who); err != nil {
			c.refuse(ctx.Context(), err)
			return
		}
		// curl calls whatever it sends a form.
		if takesJSON(ctx.Operation()) {
			c.request.Header.Set("Content-Type", "application/json")
		}
		s.steerCall(c, ctx.Operation(), func() {
			if err := s.findSandbox(c); err != nil {
				c.refuse(ctx.Context(), err)
				return
			}
			next(ctx)
		})
	}}
	for _, adjust := range options {
		adjust(&op)
	}
	return op
}

func takesJSON(op *huma.Operation) bool {
	return op.RequestBody != nil && op.RequestBody.Content["application/json"] != nil
}

// admit comes before the input is read, so that a stranger learns nothing from a route's complaints.
func (c *call) admit(least access) error {
	switch {
	case c.who.Sandbox != "" && least != ownToken:
		return api.Errorf(api.Forbidden, "a sandbox's own token may only use that sandbox; this takes a %s token", least)
	case c.who.Tenant != "" && least == rootOnly:
		return api.Errorf(api.Forbidden, "only the operator may do this; use a root token, or the server's socket")
	}
	return nil
}

// findSandbox comes before the input is read too, and refuses a sandbox that is not the caller's.
func (s *Server) findSandbox(c *call) error {
	if c.sandbox != "" && c.who != (fleet.Caller{}) {
		if _, err := s.fleet.Get(c.who, c.sandbox); api.CodeOf(err) == api.NotFound {
			return err
		}
	}
	return nil
}

func (s *Server) describe(version string) {
	huma.NewError, huma.DefaultArrayNullable = complaint, false // huma has no other way to set these.
	spec := huma.DefaultConfig("Belljar", version)
	spec.CreateHooks, spec.OpenAPIPath, spec.DocsPath, spec.SchemasPath = nil, "", "", ""
	spec.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	spec.RejectUnknownQueryParameters = true
	spec.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	spec.Security = []map[string][]string{{"token": {}}}
	s.mux = http.NewServeMux()
	s.mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) {
		callOf(r.Context()).refuse(r.Context(), api.Errorf(api.NotFound, "there is no route %.20s %.200q; see /v1/openapi.json", r.Method, r.URL.Path))
	})
	s.api = humago.New(s.mux, spec)
	s.routes()
}

// schemaName keeps the vetting service's types apart from the sandbox API's, some of which have their names.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasSuffix(t.PkgPath(), "/vetapi") || strings.HasSuffix(t.PkgPath(), "/report") {
		return "Vetting" + name
	}
	return name
}
