package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belljar/internal/accept"
	"belljar/internal/egress"
	"belljar/internal/gateway"
	"belljar/internal/policy"
	"belljar/internal/sandbox"
)

// runNetwork is a run's way out.
type runNetwork struct {
	networkOptions
	// flags and file are the two sources of the policy.
	flags, file *policy.Policy
	// implied are the hosts that only --secret allows.
	implied []policy.Host
	mounts  []sandbox.Mount
	values  *policy.Secrets
	config  egress.Config
	notices *notices

	// first is the policy at the start, and env the guest's variables for its credentials.
	first egress.Policy
	env   []string
}

// prepare checks the flags before anything starts. Without any, there is no network, and it gives nil.
func (o networkOptions) prepare(mounts []sandbox.Mount, notices *notices) (n *runNetwork, err error) {
	if len(o.hosts)+len(o.secrets)+len(o.admit) == 0 && o.proxy+o.policy+o.log == "" {
		return nil, nil
	}
	n = &runNetwork{networkOptions: o, file: new(policy.Policy), mounts: mounts, values: policy.NewSecrets(os.LookupEnv), notices: notices}
	if n.flags, err = o.parse(); err != nil {
		return nil, err
	}
	if o.policy != "" {
		if i := slices.IndexFunc(mounts, func(m sandbox.Mount) bool { return m.Writable && shares(m, o.policy) }); i >= 0 {
			return nil, fmt.Errorf("--policy %s: the command could rewrite its own rules, since it may write to %s; keep the file outside that", o.policy, mounts[i].Source)
		}
		if n.file, err = policy.Load(o.policy); err != nil {
			return nil, err
		}
	}
	for _, c := range n.flags.Credentials {
		for _, host := range c.Hosts {
			n.implied = append(n.implied, policy.Host{Rule: egress.Rule{Host: host, Ports: []int{443}}})
		}
	}
	if n.first, n.env, err = n.resolve(n.file); err != nil {
		return nil, err
	}
	if n.config.Forbidden, err = forbiddenAddresses(); err != nil {
		return nil, err
	}
	n.config.Authority, err = gateway.NewAuthority()
	return n, err
}

// resolve joins a policy file's network keys to the flags, which win.
func (n *runNetwork) resolve(file *policy.Policy) (egress.Policy, []string, error) {
	p := &policy.Policy{
		Hosts: slices.Concat(file.Hosts, n.flags.Hosts), Credentials: slices.Clone(n.flags.Credentials),
		Admit: slices.Concat(file.Admit, n.flags.Admit), Proxy: cmp.Or(n.flags.Proxy, file.Proxy),
	}
	for _, c := range file.Credentials {
		if slices.ContainsFunc(n.flags.Credentials, func(flag policy.Credential) bool { return flag.Name == c.Name }) {
			continue
		}
		if path, _ := policy.Expand(c.File); path != "" && !c.Exposed {
			if i := slices.IndexFunc(n.mounts, func(m sandbox.Mount) bool { return shares(m, path) }); i >= 0 {
				return egress.Policy{}, nil, fmt.Errorf("the command could read the value of %s, since it sees %s; keep %s outside that", c.Name, n.mounts[i].Source, c.File)
			}
		}
		p.Credentials = append(p.Credentials, c)
	}
	// Once a rule has named a host, it alone decides: taking it away must not allow more.
	n.implied = slices.DeleteFunc(n.implied, func(implied policy.Host) bool {
		return slices.ContainsFunc(p.Hosts, func(h policy.Host) bool {
			return egress.Rule{Host: implied.Host}.Within([]egress.Rule{{Host: h.Host}})
		})
	})
	p.Hosts = append(p.Hosts, n.implied...)
	return n.values.Resolve(p)
}

// shares says whether a mount holds a file, or any link on the way to it.
func shares(m sandbox.Mount, path string) bool {
	absolute, _ := filepath.Abs(path)
	source, err := os.Stat(m.Source)
	return err == nil && accept.LeadsInto(absolute, source)
}

// serve answers a sandbox's NIC until stop is called.
func (n *runNetwork) serve(nic io.ReadWriteCloser) (stop func(), err error) {
	log, err := openDecisionLog(n.log, n.notices)
	if err != nil {
		return nil, err
	}
	n.config.Log = func(d egress.Decision) {
		log.write(d)
		n.notices.decided(d)
	}
	gate, err := egress.Serve(nic, n.first, n.config)
	if err != nil {
		log.close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	if n.policy != "" {
		watcher.Go(func() {
			policy.Watch(ctx, n.policy, n.file, func(p *policy.Policy, err error) { n.reload(gate, p, err) })
		})
	}
	return func() {
		cancel()
		watcher.Wait()
		gate.Close()
		log.close()
	}, nil
}

func (n *runNetwork) reload(gate *egress.Gate, file *policy.Policy, err error) {
	var next egress.Policy
	var env []string
	if err == nil {
		next, env, err = n.resolve(file)
	}
	if err == nil {
		err = gate.SetPolicy(next)
	}
	if err != nil {
		n.notices.say("the last good rules stay in force: " + err.Error())
		return
	}
	for _, variable := range env {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains(n.env, variable) {
			n.notices.once("the command has started, so its variable " + name + " cannot be set; run it again for that")
		}
	}
}
