package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"belljar/internal/outward"
	"belljar/internal/vet/audit/secrets"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/mcpwire"
	"belljar/report"
)

const (
	handshakeTime = 30 * time.Second
	listTime      = 60 * time.Second
)

// Server is a remote server that has listed what it offers.
type Server struct {
	mcpwire.Info
	mcpwire.Listing
	// Transport is http or sse, as clients' configurations name them.
	Transport string

	address *Address
	client  *mcpwire.Client
	dial    func(context.Context, string, string) (net.Conn, error)
}

// Open shakes hands with a server and reads its definitions. The caller closes it.
// The guard may be nil.
func Open(ctx context.Context, a *Address, guard *outward.Guard) (*Server, error) {
	s := &Server{address: a, Transport: "http"}
	if guard != nil {
		s.dial = guard.Dial
	}
	s.client = mcpwire.Remote(a.url, a.header, s.dial)
	err := s.read(ctx)
	if s.startOver(ctx) {
		err = s.read(ctx)
	}
	if err != nil {
		err = s.explain(err)
		s.Close(ctx)
		return nil, err
	}
	if s.client.OldSSE() {
		s.Transport = "sse"
	}
	return s, nil
}

// startOver takes a new client, which has yet to greet, if the server has ended the session.
func (s *Server) startOver(ctx context.Context) bool {
	if !errors.Is(s.client.Obstacle(), mcpwire.ErrForgotten) {
		return false
	}
	s.Close(ctx)
	s.client = mcpwire.Remote(s.address.url, s.address.header, s.dial)
	return true
}

func (s *Server) greet(ctx context.Context) (mcpwire.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	return s.client.Handshake(ctx, mcpwire.Legacy)
}

func (s *Server) read(ctx context.Context) (err error) {
	if s.Info, err = s.greet(ctx); err != nil {
		return err
	}
	listing, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	if s.Listing, err = s.client.List(listing); err == nil && len(s.Tools)+len(s.Prompts)+len(s.Resources) == 0 {
		return s.client.Obstacle() // Lists that were denied are not empty ones.
	}
	return err
}

// Close ends the session.
func (s *Server) Close(ctx context.Context) { s.client.Leave(ctx) }

// explain names the cause of a failure and the next step. It does not wrap err, whose words are the server's.
func (s *Server) explain(err error) error {
	cause, advice := err.Error(), "Check that this is the server's MCP endpoint, which often ends in /mcp or /sse"
	obstacle := s.client.Obstacle()
	untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](obstacle)
	unreached, isUnreached := errors.AsType[*net.OpError](obstacle)
	switch {
	case errors.Is(obstacle, outward.ErrRefused):
		return fmt.Errorf("cannot vet %s: %w", s.address.Name, obstacle)
	case errors.Is(obstacle, mcpwire.ErrDenied) && len(s.address.HeaderNames()) > 0:
		cause, advice = obstacle.Error(), "It did not accept your credentials; check the token given with --header or in the URL"
	case errors.Is(obstacle, mcpwire.ErrDenied):
		cause, advice = obstacle.Error(), "It wants a credential; pass a token to `belljar vet` with --header 'Authorization: Bearer TOKEN'"
	case errors.Is(obstacle, mcpwire.ErrElsewhere):
		cause, advice = obstacle.Error(), "That was not followed; if you trust that address, vet it instead"
	case errors.Is(obstacle, mcpwire.ErrBusy):
		cause, advice = obstacle.Error(), "Try again later"
	case isUntrusted:
		cause = "its certificate does not verify: " + untrusted.Err.Error()
		advice = "If it is from your own authority, add that to the system's trusted ones (on Linux, $SSL_CERT_FILE will do)"
	case isUnreached:
		cause, advice = "it cannot be reached: "+unreached.Error(), "Check the address, and that the server is up"
	case errors.Is(err, context.DeadlineExceeded):
		cause = "it did not answer in time"
	}
	cause = secrets.Mask(s.address.Scrub(strings.Join(strings.Fields(cause), " ")))
	failure := fmt.Errorf("cannot vet %s: %s\n%s", s.address.Name, cause, advice)
	if isUnreached || errors.Is(obstacle, mcpwire.ErrBusy) || errors.Is(err, context.DeadlineExceeded) {
		return outward.Down(failure)
	}
	return failure
}

// Evidence is the definitions, in the form that the rules read.
func (s *Server) Evidence() *evidence.Run {
	run := &evidence.Run{Plan: report.ServerPlan, Started: true, Instructions: s.Instructions}
	for _, t := range s.Tools {
		run.Tools = append(run.Tools, evidence.Tool{
			Definition: evidence.Definition{Name: t.Name, Description: t.Description, Raw: t.Raw},
			ReadOnly:   t.Annotations.ReadOnly, Destructive: t.Annotations.Destructive, OpenWorld: t.Annotations.OpenWorld,
		})
	}
	for _, p := range s.Prompts {
		run.Prompts = append(run.Prompts, evidence.Definition{Name: p.Name, Description: p.Description, Raw: p.Raw})
	}
	for _, r := range s.Resources {
		run.Resources = append(run.Resources, evidence.Definition{Name: r.Name, Description: r.Description, Raw: r.Raw})
	}
	return run
}
