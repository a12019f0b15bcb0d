package server

import (
	"net/http"
	"strings"

	"belljar/internal/api"
	"belljar/internal/fleet"
	"belljar/internal/server/auth"
	"belljar/internal/server/peer"
)

// identify finds the caller. Over the socket no token is root, but a token is taken at its word.
func (s *Server) identify(c *call) error {
	secret, given := bearer(c.request.Header)
	// Another node vouches for the caller, and ends the call with its token. If we know that too, we can say why.
	if e := peer.ErrandOf(c.request.Context()); e != nil && e.Caller != nil {
		c.who, c.token = fleet.Caller{Tenant: e.Caller.Tenant, Sandbox: e.Caller.Sandbox}, e.Caller.Token
		if given {
			if pass := s.tokens.Check(secret); pass != nil {
				c.hold(pass)
			}
		}
		return nil
	}
	if !given && c.local {
		return nil
	}
	if !given {
		return api.Errorf(api.Unauthorized, "this server needs a token; set BELLJAR_TOKEN, or send `Authorization: Bearer TOKEN`")
	}
	pass, err := s.tokens.Find(secret)
	if pass == nil && err != nil {
		return err
	}
	if pass == nil {
		if id := s.tokens.Lent(secret); id != "" && c.local {
			box, _ := s.fleet.Get(fleet.Caller{Sandbox: id}, id) // The route says if it has gone.
			c.who = fleet.Caller{Tenant: box.Tenant, Sandbox: id}
			return nil
		}
		return api.Errorf(api.Unauthorized, "the token is not one of this server's, or has ended; check BELLJAR_TOKEN, or make one with `belljar sandbox token create`")
	}
	c.hold(pass)
	return nil
}

// hold makes a call that of a token's holder, for as long as the token lasts.
func (c *call) hold(pass *auth.Pass) {
	c.who, c.token = fleet.Caller{Tenant: pass.Tenant, Sandbox: pass.Sandbox}, pass.ID
	c.tokenName = pass.Name
	c.when(pass.Valid, func() {
		c.cut(api.Errorf(api.Unauthorized, "the token was revoked, or has ended with its sandbox or tenant"))
	})
}

func bearer(header http.Header) (secret string, given bool) {
	if value := header.Get("Authorization"); value != "" {
		if scheme, secret, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(secret), true
		}
		return "", true
	}
	for offer := range strings.SplitSeq(strings.Join(header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if secret, ok := strings.CutPrefix(strings.TrimSpace(offer), "bearer."); ok {
			return secret, true
		}
	}
	return "", false
}
