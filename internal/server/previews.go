package server

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"belljar/internal/api"
	"belljar/internal/fleet"
	"belljar/internal/server/peer"
	"belljar/internal/server/preview"
)

// openPreviews has the previews take the requests for their host names.
func (s *Server) openPreviews() error {
	key, err := s.loadKey(previewKeyName)
	if err != nil {
		return err
	}
	own, err := url.Parse(s.url)
	if err != nil {
		return err
	}
	s.previews = &preview.Previews{
		Key: key,
		Site: func() url.URL {
			site := s.settings.Load().PreviewSite
			if site.Scheme == "" {
				site.Scheme, site.Host = own.Scheme, cmp.Or(site.Host, "localhost")+":"+own.Port()
			}
			return site
		},
		Use: func(ctx context.Context, id string) (preview.Sandbox, error) {
			g, err := s.fleet.Use(ctx, fleet.Caller{}, id)
			if hasLeft(err) {
				return preview.Sandbox{}, api.Moved
			} else if err != nil {
				return preview.Sandbox{}, err
			}
			return preview.Sandbox{Context: g.Context, Dial: g.Dial, Done: g.Done}, nil
		},
		Steer: func(w http.ResponseWriter, r *http.Request, id string, here func() error) error {
			return s.steerVisit(w, r, nil, fleet.Caller{}, id, here)
		},
		Ours: func(word string) bool { return s.tokens.Check(word) != nil },
	}
	return nil
}

// isPreview is asked of each TCP request before its Host, Origin and token are checked.
func (s *Server) isPreview(r *http.Request) bool {
	// The server's own name may lie in the previews' domain, and so may that of a node that forwards.
	return s.previews.Signed(r.Host) || s.previews.Owns(r.Host) && !s.isNamed(bareHost(r.Host)) && peer.ErrandOf(r.Context()) == nil
}

func (s *Server) servePreview(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	defer context.AfterFunc(s.stopping, func() { cancel(errStopping()) })()
	s.previews.ServeHTTP(w, r.WithContext(ctx))
}

func (s *Server) previewRoutes() {
	handle(s, route{ownToken, "POST /sandboxes/{id}/previews", "createPreview", "Make a URL for a sandbox's port, which needs no token"},
		func(ctx context.Context, in *struct {
			InSandbox
			Body api.PreviewRequest
		},
		) (api.Preview, error) {
			box, err := s.fleet.Get(caller(ctx), in.ID)
			if err != nil {
				return api.Preview{}, err
			}
			if box.State == api.StateLost {
				return api.Preview{}, api.Errorf(api.Lost, "the sandbox %s was lost, so there is nothing to show; claim another", box.ID)
			}
			return s.previews.Sign(box.ID, in.Body.Port, in.Body.TTL.Duration())
		})
}
