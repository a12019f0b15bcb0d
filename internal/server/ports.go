package server

import (
	"context"
	"errors"

	"github.com/coder/websocket"

	"belljar/internal/api"
	"belljar/internal/fleet"
	"belljar/internal/guest"
)

func (s *Server) portRoutes() {
	handle(s, route{ownToken, "GET /sandboxes/{id}/ports", "listPorts", "List the TCP ports that a sandbox listens on"},
		func(ctx context.Context, in *InSandbox) ([]int, error) {
			return awake(ctx, s, in.ID, func(g *fleet.Guest) ([]int, error) {
				ports, err := g.Ports(g.Context)
				return append([]int{}, ports...), err
			})
		})

	handleSocket(s, route{ownToken, "GET /sandboxes/{id}/ports/{port}", "relayPort", "Connect to a TCP port of a sandbox"},
		func(ctx context.Context, in *struct {
			InSandbox
			Port int `path:"port" minimum:"1" maximum:"65535"`
		}, accept func() (*websocket.Conn, error),
		) error {
			g, err := s.use(ctx, in.ID)
			if err != nil {
				return err
			}
			defer g.Done()
			conn, err := g.Dial(g.Context, in.Port)
			if _, refused := errors.AsType[*guest.Refusal](err); refused {
				return api.Errorf(api.GuestFailed, "nothing takes connections on port %d in the sandbox; start a server there", in.Port)
			} else if err != nil {
				return err
			}
			defer conn.Close()
			socket, err := accept()
			if err != nil {
				return err
			}
			defer context.AfterFunc(g.Context, func() { _ = conn.Close() })()
			guest.Splice(api.NewRelay(g.Context, socket), conn)
			return nil
		},
		described("Binary messages carry the connection's bytes. An empty message ends its sender's direction, as a TCP half-close does. "+
			"A close that no empty message came before means that the connection was cut."))
}
