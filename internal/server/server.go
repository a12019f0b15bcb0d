// Package server serves the sandbox API. It decides who is calling, and leaves sandboxes to the fleet.
// route.go says how to add a route.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofrs/flock"

	"belljar/internal/catalog"
	"belljar/internal/cluster"
	"belljar/internal/fleet"
	"belljar/internal/objects"
	"belljar/internal/server/auth"
	"belljar/internal/server/config"
	"belljar/internal/server/e2b"
	"belljar/internal/server/peer"
	"belljar/internal/server/preview"
	"belljar/internal/server/web"
)

// Options are what a server keeps for as long as it runs.
type Options struct {
	// Socket is the path of the unix socket.
	Socket string
	// Token is a root token. Without one, the first start makes one, and hands it to ShowToken.
	Token     string
	ShowToken func(secret string)
	// Level is that of Fleet.Log, which the settings change.
	Level *slog.LevelVar
	// Fleet lacks Store, Observe and Ended, which the server fills in.
	Fleet fleet.Config
	// Vetting is nil for a server of sandboxes alone.
	Vetting *Vetting
}

// Server is the API of one fleet.
type Server struct {
	fleet *fleet.Fleet
	// node is nil unless the server is one of a cluster.
	node     *cluster.Node
	bucket   *objects.Bucket
	tokens   *auth.Tokens
	previews *preview.Previews
	e2b      *e2b.Layer
	settings atomic.Pointer[config.Config]
	log      *slog.Logger
	level    *slog.LevelVar
	metrics  metrics
	// dir is for the server's own files. url is where its TCP listener is, like http://127.0.0.1:7477.
	dir, url string
	mux      *http.ServeMux
	api      huma.API

	// peers is nil, and nodeHost, the host of the node's URL, is "", unless the server is one of a cluster.
	peers    *peer.Peers
	nodeHost string
	chooser  peer.Chooser
	census   census

	// catalog and pages are nil in a server that does not vet. home holds the signing keys, or in a cluster ring.
	catalog        *catalog.Catalog
	pages          *web.Pages
	home           string
	ring           *sharedRing
	scans, lookups limiter

	tcp, socket net.Listener
	// stopping ends when Serve is told to stop. calls is held for reading by each request under way.
	stopping context.Context
	calls    sync.RWMutex
	// tenancy keeps a token from being made for a tenant that is being removed.
	tenancy sync.Mutex
	// undo holds the steps of Close, last first.
	undo []func() error
}

// Open takes over a folder and the listeners, and starts the fleet. Nothing is answered until Serve.
func Open(ctx context.Context, o Options, settings *config.Config) (_ *Server, err error) {
	s := &Server{log: o.Fleet.Log, level: o.Level, dir: o.Fleet.Dir}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	s.apply(settings)
	if err := s.lock(); err != nil {
		return nil, err
	}
	if err := s.listen(o.Socket); err != nil {
		return nil, err
	}
	if err := s.join(ctx, o); err != nil {
		return nil, err
	}
	o.Fleet.Cluster, o.Fleet.Objects, o.Fleet.Dir = s.node, s.bucket, s.dir
	if s.node != nil {
		o.Fleet.Cache = settings.Cluster.Cache
	}
	if err := s.openKeys(ctx, o.Vetting); err != nil {
		return nil, err
	}
	startCatalog := s.openCatalog(o.Vetting)
	if o.Fleet.Store, err = s.openStore(); err != nil {
		return nil, err
	}
	s.undo = append(s.undo, o.Fleet.Store.Close)
	if err := s.openTokens(o.Fleet.Store, o.Token); err != nil {
		return nil, err
	}
	o.Fleet.Observe, o.Fleet.Ended = s.observe, s.tokens.Forget
	if s.fleet, err = fleet.Open(o.Fleet, settings.Fleet); err != nil {
		return nil, err
	}
	s.undo = append(s.undo, s.fleet.Close)
	if err := s.tidyTokens(o.ShowToken); err != nil {
		return nil, err
	}
	if err := s.openPeers(); err != nil {
		return nil, err
	}
	if err := s.openPreviews(); err != nil {
		return nil, err
	}
	s.openE2B(o.Socket)
	if err := startCatalog(); err != nil {
		return nil, err
	}
	s.openPages()
	s.describe(o.Fleet.Version)
	return s, nil
}

// Close hibernates the sandboxes, and gives up the folder. It comes after Serve has returned.
func (s *Server) Close() (err error) {
	for i := len(s.undo) - 1; i >= 0; i-- {
		err = errors.Join(err, s.undo[i]())
	}
	return err
}

func (s *Server) lock() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the server's folder: %w; set BELLJAR_HOME to one that you may write to", err)
	}
	// A server that was just killed takes a moment to let go.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another server already uses %s; stop it, or give this one a BELLJAR_HOME of its own", filepath.Dir(s.dir))
	} else if err != nil {
		return fmt.Errorf("cannot lock the server's folder: %w", err)
	}
	s.undo = append(s.undo, lock.Close)
	return nil
}

// Reload changes to new settings, or on an error keeps all of the old ones.
func (s *Server) Reload(next *config.Config) error {
	if old := s.settings.Load(); next.Listen != old.Listen || (next.TLS == nil) != (old.TLS == nil) {
		return errors.New("`listen` cannot change, nor `tls` come or go, while the server runs; restart it for that")
	} else if !sameCluster(old.Cluster, next.Cluster) {
		return errors.New("`cluster` cannot change while the server runs; restart it for that")
	}
	if err := s.fleet.Configure(next.Fleet); err != nil {
		return err
	}
	if s.catalog != nil {
		s.catalog.Configure(next.Vetting)
	}
	s.apply(next)
	return nil
}

func (s *Server) apply(settings *config.Config) {
	s.settings.Store(settings)
	s.level.Set(settings.Log)
}
