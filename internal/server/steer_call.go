package server

import (
	"encoding/json"
	"io"
	"maps"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/internal/api"
	"belljar/internal/cluster"
	"belljar/internal/fleet"
	"belljar/internal/server/peer"
)

// hereHeader keeps a claim at the node that it is sent to.
const hereHeader = "Belljar-Here"

// streamsKey marks, in its Metadata, an operation whose answer may never end.
const streamsKey = "streams"

// steerCall has a call of the API answered by the right node. answer answers it at this one.
func (s *Server) steerCall(c *call, op *huma.Operation, answer func()) {
	if s.peers == nil || c.sandbox == "" && c.route != "claim" && c.route != "createToken" {
		answer()
		return
	}
	r, id := c.request, c.sandbox
	j := journey{
		w: c, r: r, call: c, body: peer.NewTape(r), follows: follows(c), streams: op.Metadata[streamsKey] != nil,
		errand: peer.Errand{Caller: &peer.Caller{Tenant: c.who.Tenant, Sandbox: c.who.Sandbox, Token: c.token}},
		here:   func() error { return c.attempt(answer) },
		find: func() (cluster.Member, bool, error) {
			if id == "" {
				return cluster.Member{}, false, nil
			}
			return s.fleet.Locate(r.Context(), c.who, id)
		},
	}
	if !c.local {
		j.errand.Remote = r.RemoteAddr
	}
	if takesJSON(op) {
		j.parsed = op.MaxBodyBytes
	}
	switch c.route {
	case "createToken":
		if grant, ok := peek[api.Grant](j); ok && !grant.Root && grant.Tenant == "" {
			id = grant.Sandbox
		}
	case "claim":
		if claim, ok := peek[api.Claim](j); ok && r.Header.Get(hereHeader) != "1" {
			s.placeClaim(&j, claim)
		}
	}
	if err := s.steer(j); err != nil {
		c.refuse(r.Context(), err)
	}
}

// follows says whether a caller can go to another node. The socket's root has no token to take along,
// and a browser follows no WebSocket's redirect, and leaves the token out of any other.
func follows(c *call) bool {
	return !c.local && c.request.Header.Get("Origin") == "" && c.request.Header.Get("Authorization") != ""
}

// peek reads a JSON body ahead of its route, which words whatever is wrong with it.
func peek[T any](j journey) (value T, ok bool) {
	data, err := io.ReadAll(io.LimitReader(j.body.Play(j.parsed), j.parsed))
	return value, err == nil && (len(data) == 0 || json.Unmarshal(data, &value) == nil)
}

// placeClaim has a journey lead to the node where a claim fares best.
func (s *Server) placeClaim(j *journey, claim api.Claim) {
	hops, err := strconv.Atoi(j.r.URL.Query().Get("hops"))
	if j.r.URL.Query().Has("hops") && (err != nil || hops < 0) {
		return
	}
	who := j.call.who
	j.hops, j.find = &hops, func() (cluster.Member, bool, error) {
		if hops >= peer.MostHops {
			return cluster.Member{}, false, nil
		}
		m, away := s.chooser.Choose(s.fleet.Outlook(who, claim), s.node.Self(), s.node.Members(), time.Now())
		return m, away, nil
	}
}

// attempt answers a call, unless its sandbox turns out to have left: then all is as it was before.
func (c *call) attempt(answer func()) error {
	before := c.Header().Clone()
	c.steered = true
	answer()
	if c.steered = false; !c.left {
		return nil
	}
	c.left, c.failure = false, nil
	clear(c.Header())
	maps.Copy(c.Header(), before)
	return fleet.ErrMoved
}
