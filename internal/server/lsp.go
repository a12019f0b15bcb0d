package server

import (
	"context"

	"belljar/internal/api"
	"belljar/internal/fleet"
	"belljar/internal/guest/lsp"
)

// InLanguageServer is the input of a route below /sandboxes/{id}/lsp/{name}.
type InLanguageServer struct {
	InSandbox
	Name string `path:"name"`
}

func forLSP(g *fleet.Guest) lsp.Guest { return lsp.Guest{Client: g.Client, Env: g.Env, Dir: g.Dir} }

func (s *Server) lspRoutes() {
	broker := new(lsp.Broker)
	handle(s, route{ownToken, "POST /sandboxes/{id}/lsp", "startLanguageServer", "Start a language server, in place of any of its name"},
		func(ctx context.Context, in *struct {
			InSandbox
			Body api.LanguageServer
		},
		) (api.LanguageServerStatus, error) {
			return awake(ctx, s, in.ID, func(g *fleet.Guest) (api.LanguageServerStatus, error) {
				return broker.Start(g.Context, forLSP(g), in.Body)
			})
		})

	handle(s, route{ownToken, "GET /sandboxes/{id}/lsp", "listLanguageServers", "List a sandbox's language servers"},
		func(ctx context.Context, in *InSandbox) ([]api.LanguageServerStatus, error) {
			return awake(ctx, s, in.ID, func(g *fleet.Guest) ([]api.LanguageServerStatus, error) { return broker.List(g.Context, forLSP(g)) })
		})

	handleEmpty(s, route{ownToken, "DELETE /sandboxes/{id}/lsp/{name}", "stopLanguageServer", "Stop a language server, and forget it"},
		func(ctx context.Context, in *InLanguageServer) error {
			_, err := awake(ctx, s, in.ID, func(g *fleet.Guest) (any, error) { return nil, broker.Stop(g.Context, forLSP(g), in.Name) })
			return err
		})

	handle(s, route{ownToken, "POST /sandboxes/{id}/lsp/{name}/request", "askLanguageServer", "Send a language server any request"},
		func(ctx context.Context, in *struct {
			InLanguageServer
			Body api.LSPRequest
		},
		) (api.LSPAnswer, error) {
			return awake(ctx, s, in.ID, func(g *fleet.Guest) (api.LSPAnswer, error) {
				return broker.Request(g.Context, forLSP(g), in.Name, in.Body)
			})
		})

	handle(s, route{ownToken, "GET /sandboxes/{id}/lsp/{name}/diagnostics", "diagnostics", "Get what a language server finds wrong"},
		func(ctx context.Context, in *struct {
			InLanguageServer
			Path string      `query:"path" doc:"A file, absolute or from the root. Default: the latest of every file, without waiting"`
			Wait api.Seconds `query:"wait_seconds" minimum:"0" doc:"How long to wait for those of the file as it is now. Default 10"`
		},
		) ([]api.FileDiagnostics, error) {
			return awake(ctx, s, in.ID, func(g *fleet.Guest) ([]api.FileDiagnostics, error) {
				return broker.Diagnostics(g.Context, forLSP(g), in.Name, in.Path, in.Wait.Duration())
			})
		})
}
