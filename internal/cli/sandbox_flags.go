package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/internal/api"
	"belljar/internal/egress"
	"belljar/internal/policy"
)

// secondsFlag reads a time like 5m.
type secondsFlag struct {
	to *api.Seconds
	// lease refuses 0, which the server would take for its default.
	lease bool
}

func (secondsFlag) Type() string   { return "time" }
func (secondsFlag) String() string { return "" }

func (f secondsFlag) Set(s string) error {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 || d == 0 && f.lease {
		return errors.New("give a length of time with its unit, like 30s, 5m or 1h")
	}
	*f.to = api.Seconds(d.Seconds())
	return nil
}

func declareLease(command *cobra.Command, to *api.Seconds, usage string) {
	command.Flags().Var(secondsFlag{to, true}, "ttl", usage)
}

func declareIdle(command *cobra.Command, to *api.Seconds) {
	command.Flags().Var(secondsFlag{to: to}, "idle", "hibernate after this long without a call, like 1m")
}

func declareSize(command *cobra.Command, to *int64, name string, parse func(string) (int64, error), usage string) {
	command.Flags().Func(name, usage, func(s string) (err error) {
		*to, err = parse(s)
		return err
	})
}

func declareLabels(command *cobra.Command, to *map[string]string, usage string) {
	command.Flags().FuncP("label", "l", usage+": `NAME=VALUE`", func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok || name == "" {
			return errors.New("write it as NAME=VALUE")
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[name] = value
		return nil
	})
}

// guestOptions are the flags that create and update share. They are read after parsing, since a
// complaint during that would repeat their values.
type guestOptions struct {
	env, private []string
	network      networkOptions
	sealed       bool
}

func (o *guestOptions) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&o.env, "env", "e", nil, "set a variable for every command, or with no value pass yours in: `NAME[=VALUE]`")
	o.network.declareRules(command)
	_ = flags.MarkHidden("admit")
	flags.StringArrayVar(&o.private, "allow-private", nil, "like --allow-host, for an exact `host` that may have a private address")
	flags.BoolVar(&o.sealed, "no-network", false, "let it reach nothing, whatever its pool lists")
}

func (o *guestOptions) variables() (map[string]string, error) {
	env, err := variables(o.env, false)
	return byName(env), err
}

// byName takes variables as NAME=VALUE. The last of a name wins.
func byName(env []string) map[string]string {
	values := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return values
}

// egress is nil if no flag speaks of the network.
func (o *guestOptions) egress() (*api.Egress, error) {
	switch asked := len(o.network.hosts)+len(o.network.secrets)+len(o.private)+len(o.network.proxy) > 0; {
	case len(o.network.admit) > 0:
		return nil, errors.New("--admit is the operator's to give, as `admit` in the server's settings; for one host, use --allow-private")
	case o.sealed && asked:
		return nil, errors.New("--no-network goes against the other network flags; leave out one or the others")
	case o.sealed:
		return new(api.Egress), nil
	case !asked:
		return nil, nil
	}
	p, err := o.network.parse()
	if err != nil {
		return nil, err
	}
	e := &api.Egress{Proxy: p.Proxy}
	for _, host := range p.Hosts {
		e.Hosts = append(e.Hosts, host.String())
	}
	for _, arg := range o.private {
		rule, err := egress.ParseRule(arg)
		if err != nil {
			return nil, fmt.Errorf("--allow-private: %w", err)
		}
		e.Private, p.Hosts = append(e.Private, rule.String()), append(p.Hosts, policy.Host{Rule: rule})
	}
	for _, c := range p.Credentials {
		e.Credentials = append(e.Credentials, api.Credential{Name: c.Name, Hosts: c.Hosts, Value: strings.TrimSpace(os.Getenv(c.Name))})
		for _, host := range c.Hosts {
			// As in `run`, a secret allows its host, unless a rule has named that.
			implied := egress.Rule{Host: host, Ports: []int{443}}
			if !slices.ContainsFunc(p.Hosts, func(h policy.Host) bool { return implied.Within([]egress.Rule{{Host: h.Host}}) }) {
				e.Hosts = append(e.Hosts, implied.String())
			}
		}
	}
	return e, nil
}

func parseAttachment(arg string) (a api.Attachment, err error) {
	parts := strings.Split(arg, ":")
	if last := parts[len(parts)-1]; len(parts) > 1 && (last == "ro" || last == "rw") {
		a.Write, parts = last == "rw", parts[:len(parts)-1]
	}
	if len(parts) > 2 || slices.Contains(parts, "") || strings.Contains(parts[0], "/") {
		return a, errors.New("write it as NAME[:PATH][:ro|:rw], with a name that `belljar sandbox volumes` lists")
	}
	if a.Name = parts[0]; len(parts) == 2 {
		a.Path = parts[1]
	}
	return a, nil
}
