package server

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"belljar/internal/api"
	"belljar/internal/server/e2b"
	"belljar/internal/server/peer"
	"belljar/internal/server/web"
)

// answer takes every request. local says that it came over the socket, and so from our own user.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, local bool) {
	if !s.calls.TryRLock() {
		panic(http.ErrAbortHandler)
	}
	defer s.calls.RUnlock()
	var badProof error
	if s.peers != nil {
		r, badProof = s.peers.Receive(r)
	}
	// A sandbox's port has an origin of its own, which any page may visit.
	port := !local && s.e2b.Owns(r.Host)
	if !local && !port && badProof == nil && s.isPreview(r) {
		s.servePreview(w, r)
		return
	}
	c := &call{ResponseWriter: w, local: local, stopping: s.stopping}
	ctx, cancel := context.WithCancelCause(context.WithValue(r.Context(), callKey{}, c))
	c.request, c.cancel = r.WithContext(ctx), cancel
	defer s.record(r.Context(), c, time.Now())
	defer c.finish()
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime))
	}
	// What a guest wrote must never be run or kept as a page of ours.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if badProof != nil {
		c.refuse(ctx, badProof)
		return
	}
	// The node that forwarded a request has checked its site.
	if !local && !port && peer.ErrandOf(ctx) == nil {
		if err := s.checkSite(c); err != nil {
			c.refuse(ctx, err)
			return
		}
		if r.Method == http.MethodOptions && r.Header.Get("Origin") != "" {
			allowCalls(c)
			return
		}
	}
	if port || e2b.Wants(r) {
		s.e2b.Serve(e2bCall{c, s}, c.request)
		// A connection that was taken over has written no status.
		c.status = cmp.Or(c.status, http.StatusOK)
		return
	}
	if !local && s.pages != nil && web.Wants(r) {
		s.pages.Serve(pageCall{c}, c.request)
		return
	}
	if s.wantsKeys(r) {
		s.publishKeys(ctx, c)
		return
	}
	if err := s.identify(c); err != nil {
		c.refuse(ctx, err)
		return
	}
	if s.mux.ServeHTTP(c, c.request); c.status == 0 {
		c.WriteHeader(http.StatusOK)
	}
}

// checkSite keeps out web pages, which can reach loopback, and can make a name of their own lead there.
func (s *Server) checkSite(c *call) error {
	r, settings := c.request, s.settings.Load()
	host := bareHost(r.Host)
	if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && !s.isNamed(host) && (host == "" || host != bareHost(settings.Listen)) {
		return api.Errorf(api.Forbidden, "%.100q is not a name of this server; use its address, or add the name to `hosts` in its settings", host)
	}
	switch origin := strings.ToLower(r.Header.Get("Origin")); {
	case origin == "":
	case s.previews.Signed(origin[strings.LastIndexByte(origin, '/')+1:]):
		return api.Errorf(api.Forbidden, "the pages of a preview may not call this server")
	case slices.Contains(settings.Origins, origin):
		c.Header().Set("Access-Control-Allow-Origin", origin)
		c.Header().Set("Access-Control-Expose-Headers", "*")
		c.Header().Set("Vary", "Origin")
	case origin == "http://"+strings.ToLower(r.Host), origin == "https://"+strings.ToLower(r.Host):
		// These are our own pages, and some WebSocket clients, which name the server as their origin.
	default:
		return api.Errorf(api.Forbidden, "pages of %.100q may not call this server; add the origin to `origins` in its settings", origin)
	}
	return nil
}

// isNamed says whether the settings give the server a name.
func (s *Server) isNamed(host string) bool {
	return host != "" && host == s.nodeHost || slices.Contains(s.settings.Load().Hosts, host)
}

func bareHost(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.TrimSuffix(strings.ToLower(strings.Trim(address, "[]")), ".")
}

// allowCalls answers a browser that asks before it calls. That question carries no token.
func allowCalls(c *call) {
	c.Header().Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
	c.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Range, *")
	c.Header().Set("Access-Control-Max-Age", "600")
	c.WriteHeader(http.StatusNoContent)
}
