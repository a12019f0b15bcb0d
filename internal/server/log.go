package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"belljar/internal/api"
)

// callerLeft is the usual status in a log for a caller who did not wait for the answer.
const callerLeft = 499

// record logs a route's name, and never the path, query or body, which may hold secrets.
func (s *Server) record(connection context.Context, c *call, began time.Time) {
	took, route, status := time.Since(began), cmp.Or(c.route, "none"), cmp.Or(c.status, http.StatusInternalServerError)
	if c.failure != nil && status >= http.StatusInternalServerError && errors.Is(context.Cause(connection), context.Canceled) {
		status, c.failure = callerLeft, nil
	} else if c.failure != nil && status < http.StatusBadRequest && connection.Err() != nil {
		c.failure = nil // Hanging up is how a caller ends a stream.
	}
	s.metrics.requests.add(labels("route", route, "status", strconv.Itoa(status)), took)
	level := slog.LevelInfo
	attrs := append(make([]slog.Attr, 0, 9), slog.String("route", route), slog.Int("status", status), slog.Float64("ms", float64(took.Microseconds())/1000))
	note := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	note("tenant", c.who.Tenant)
	note("token_id", c.token)
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError {
		note("sandbox", c.sandbox)
	}
	if !c.local {
		note("from", c.request.RemoteAddr)
	}
	if c.failure != nil {
		if note("code", string(c.failure.Code)); c.failure.Code == api.Internal {
			level = slog.LevelError
			note("error", c.failure.Message)
		}
	}
	s.log.LogAttrs(context.Background(), level, "request", attrs...)
}

func (s *Server) observe(u api.Usage) {
	s.metrics.events.add(labels("event", u.Event), 0)
	s.log.Info("sandbox", "event", u.Event, "sandbox", u.Sandbox, "tenant", u.Tenant)
}
