package observe

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/internal/egress"
	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/text"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/report"
)

// Live gives a run a real network, once the target is installed.
type Live struct {
	// Policy is what the user allows. The placeholder of each credential is its variable's canary.
	Policy    egress.Policy
	Forbidden []netip.Addr
	// OwnHosts returns a test for the hosts that are opened beside those. It may take a while.
	OwnHosts func() func(host string) bool
	// OnlyReads says whether a tool may be called with real credentials at hand.
	OnlyReads func(evidence.Tool) bool
}

// opening is the state of a live run's network.
type opening struct {
	mu sync.Mutex
	// gate is nil while the sandbox is sealed.
	gate   *egress.Gate
	policy egress.Policy

	// seen has a lock of its own, since a change of policy may log a decision.
	seenMu sync.Mutex
	seen   report.Live
}

// liveConns sets the numbers of the gate's connections apart from the sealed gateway's.
const liveConns = 1 << 40

func (o *observer) hasSecrets() bool { return o.Live != nil && len(o.Live.Policy.Credentials) > 0 }

// prepareLive gives each real credential a canary to stand for it.
func (o *observer) prepareLive() {
	o.Quick, o.run.Live = true, &o.opening.seen
	o.opening.policy = o.Live.Policy
	o.opening.policy.Rules, o.opening.policy.Credentials = slices.Clone(o.Live.Policy.Rules), slices.Clone(o.Live.Policy.Credentials)
	for _, credential := range o.Live.Policy.Credentials {
		o.plant(canary.New(o.seed, credential.Name))
	}
}

// unseal ends the installation, and all that its hooks left running, and opens the network of a live run.
func (o *observer) unseal(ctx context.Context) error {
	if o.Live == nil {
		return nil
	}
	if err := o.ready(); err != nil {
		return err
	}
	status, err := o.outwait(ctx, time.Now(), openLinger)
	if err == nil && status.Processes > 0 {
		o.run.Caveats = append(o.run.Caveats, "What its installation left running was ended before the network was opened.")
		if err = o.box.Guest.SignalAll(ctx, guest.SIGKILL); err == nil {
			status, err = o.quiesce(ctx, 0)
		}
	}
	if err != nil {
		return err
	}
	if status.Processes > 0 {
		return errors.New("what its installation left running could not be ended, so the network was not opened")
	}
	isOwn := o.Live.OwnHosts()
	o.opening.mu.Lock()
	defer o.opening.mu.Unlock()
	o.opening.gate, err = o.box.Unseal(o.opening.policy, egress.Config{
		Authority: o.authority, Forbidden: o.Live.Forbidden, Log: o.opening.decided,
		// The gate records a lookup or a connection before it decides on it.
		Record: func(record gateway.Record) {
			if (record.Kind == gateway.DNS || record.Kind == gateway.TCP) && isOwn(record.Host) {
				o.opening.allow(record.Host)
			}
			if record.Conn != 0 {
				record.Conn += liveConns
			}
			o.traffic(record)
		},
	})
	return err
}

// allow opens the web's ports of one host. The name is the guest's, and so must not read as a wider rule.
func (n *opening) allow(host string) {
	rule, err := egress.ParseRule(host)
	if err != nil || rule.Host != host || strings.Contains(host, "*") || host == egress.HostLoopback {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.policy.Rules) < maxHosts && !rule.Within(n.policy.Rules) {
		n.policy.Rules = append(n.policy.Rules, rule)
		n.apply()
	}
}

// standIn makes a canary the placeholder of its variable's real value, if it has one.
func (n *opening) standIn(c canary.Canary) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := slices.IndexFunc(n.policy.Credentials, func(given egress.Credential) bool { return given.Name == c.Name }); i >= 0 {
		n.policy.Credentials[i].Placeholder = c.Value
		n.apply()
	}
}

func (n *opening) apply() {
	if n.gate != nil {
		_ = n.gate.SetPolicy(n.policy) // If it is refused, the narrower one stands.
	}
}

func (n *opening) decided(d egress.Decision) {
	n.seenMu.Lock()
	defer n.seenMu.Unlock()
	add := func(list *[]string, item string) {
		if i, known := slices.BinarySearch(*list, item); !known && len(*list) < maxHosts {
			*list = slices.Insert(*list, i, item)
		}
	}
	switch host := text.Cut(d.Host, maxHostName); {
	case !d.Allowed:
		add(&n.seen.Refused, host)
	case d.Kind != string(gateway.DNS):
		add(&n.seen.Reached, host)
	}
	for _, name := range d.Credentials {
		add(&n.seen.Secrets, name)
	}
}
