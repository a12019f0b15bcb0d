// Package server serves the sandbox API. It decides who is calling, and leaves sandboxes to the fleet.
// route.go says how to add a route.
package server

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/internal/api"
	"belljar/internal/guest"
)

// Caller is who made a request. The zero value is root.
type Caller struct{ Tenant, Sandbox string }

// Guest is a sandbox in use.
type Guest struct {
	*guest.Client
	Env     []string
	Dir     string
	Context context.Context
	Done    func()
}

type sandboxes interface {
	Get(who Caller, id string) (api.Sandbox, error)
	Use(ctx context.Context, who Caller, id string) (*Guest, error)
}

// Server is the API of one fleet.
type Server struct {
	fleet sandboxes
	log   *slog.Logger
	// dir is for the server's own files. url is where its TCP listener is, like http://127.0.0.1:7477.
	dir, url string
	mux      *http.ServeMux
	api      huma.API
	// foreign, if a route sets it, sees each TCP request before its Host, Origin and token are checked.
	// It returns the handler of a request that is not for the API, such as a preview's, or else nil.
	foreign func(*http.Request) http.Handler
}

func (s *Server) describe(version string) {
	huma.NewError, huma.DefaultArrayNullable = complaint, false // huma has no other way to set these.
	config := huma.DefaultConfig("Belljar", version)
	config.CreateHooks, config.OpenAPIPath, config.DocsPath, config.SchemasPath = nil, "", "", ""
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	s.mux = http.NewServeMux()
	s.api = humago.New(s.mux, config)
	s.routes()
}

func (s *Server) nodeRoutes() {
	handle(s, route{ownToken, "GET /health", "health", "See that the server is up, and takes the token"},
		func(context.Context, *struct{}) (api.Health, error) { return api.Health{OK: true}, nil })
}
