package vet

import (
	"net/netip"

	"belljar/internal/egress"
	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
	"belljar/internal/vet/observe"
	"belljar/internal/vet/rules"
	"belljar/report"
)

// Live asks for real replies, from the target's vendor, the hosts that it declares and those of Policy.
type Live struct {
	Policy egress.Policy
	// Forbidden addresses are never dialled.
	Forbidden []netip.Addr
}

// config is nil for a sealed run. about may take a while.
func (l *Live) config(about func() hosts.Facts) *observe.Live {
	if l == nil {
		return nil
	}
	return &observe.Live{
		Policy: l.Policy, Forbidden: l.Forbidden, OnlyReads: onlyReads,
		OwnHosts: func() func(string) bool {
			classifier := hosts.New(about())
			return func(host string) bool {
				class, _ := classifier.Class(host)
				return class == hosts.Vendor || class == hosts.Declared
			}
		},
	}
}

// onlyReads classes a tool as the report would, had it not been called.
func onlyReads(tool evidence.Tool) bool {
	listed := &evidence.Run{Plan: report.ServerPlan, Started: true, Tools: []evidence.Tool{tool}}
	class, _ := rules.Offers(facts.Audit{}, &rules.Run{Run: listed})[0].Risk()
	return class == "read"
}

func liveCaveat(live *report.Live) string {
	if len(live.Refused) == 0 {
		return "The run was live, so it may go otherwise when its hosts answer otherwise."
	}
	return "The run was live, and kept from " + text.List(live.Refused, 3) + "; a sealed run shows what it would send there."
}
