package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/internal/egress"
	"belljar/internal/policy"
)

// forbiddenAddresses are those that no rule and no admitted range can reach, beside the well-known ones.
func forbiddenAddresses() (all []netip.Addr, err error) {
	for _, variable := range []string{"BELLJAR_SENTINEL", "BELLJAR_METADATA"} {
		list, err := addresses(variable)
		if err != nil {
			return nil, err
		}
		for _, addr := range list {
			all = append(all, netip.MustParseAddr(addr))
		}
	}
	return all, nil
}

// addresses reads a variable that holds IP addresses.
func addresses(variable string) (list []string, err error) {
	for field := range strings.FieldsFuncSeq(os.Getenv(variable), func(r rune) bool { return r == ',' || r == ' ' }) {
		addr, err := netip.ParseAddr(field)
		if err != nil {
			return nil, fmt.Errorf("$%s holds %q, which is not an IP address; mend it or unset it", variable, field)
		}
		list = append(list, addr.String())
	}
	return list, nil
}

type networkOptions struct {
	hosts, secrets, admit []string
	proxy, policy, log    string
}

// declareRules adds the flags that vet --live has too.
func (o *networkOptions) declareRules(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&o.hosts, "allow-host", nil, "let it reach a host, on ports 80 and 443 unless you name others: `[METHODS ]HOST[:PORTS]`")
	flags.StringArrayVar(&o.secrets, "secret", nil, "give it a placeholder for your variable, and these hosts the real value: `NAME=HOST[,HOST]`")
	flags.StringArrayVar(&o.admit, "admit", nil, "let allowed hosts lie in a private `range`, like 10.0.0.0/8")
	flags.StringVar(&o.proxy, "proxy", "", "connect only through this HTTP or SOCKS5 proxy's `URL`")
}

func (o *networkOptions) declare(command *cobra.Command) {
	o.declareRules(command)
	flags := command.Flags()
	flags.StringVar(&o.policy, "policy", "", "take hosts, credentials, ranges and proxy from a `file`, and follow its changes")
	flags.StringVar(&o.log, "network-log", "", "add every decision to a `file`, a line of JSON each")
}

func (o networkOptions) parse() (*policy.Policy, error) {
	p := &policy.Policy{Proxy: o.proxy}
	if err := (egress.Policy{Proxy: o.proxy}).Check(); err != nil {
		return nil, fmt.Errorf("--proxy: %w", err)
	}
	for _, arg := range o.hosts {
		rule, err := egress.ParseRule(arg)
		if err != nil {
			return nil, fmt.Errorf("--allow-host: %w", err)
		}
		p.Hosts = append(p.Hosts, policy.Host{Rule: rule})
	}
	for _, arg := range o.admit {
		prefix, err := policy.ParseRange(arg)
		if err != nil {
			return nil, fmt.Errorf("--admit %w", err)
		}
		p.Admit = append(p.Admit, prefix)
	}
	for _, arg := range o.secrets {
		c, err := parseSecret(arg)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(p.Credentials, func(old policy.Credential) bool { return old.Name == c.Name }); i >= 0 {
			p.Credentials[i].Hosts = append(p.Credentials[i].Hosts, c.Hosts...)
		} else {
			p.Credentials = append(p.Credentials, c)
		}
	}
	return p, nil
}

// parseSecret repeats no more than the name in an error: people will write NAME=VALUE, as for --env.
func parseSecret(arg string) (policy.Credential, error) {
	name, hosts, _ := strings.Cut(arg, "=")
	c, value := policy.Credential{Name: name}, os.Getenv(name)
	// The shell turns $NAME=HOST into VALUE=HOST.
	expanded := value == "" && slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasSuffix(variable, "="+name) })
	if !policy.IsVariable(name) || hosts == "" || hosts == value || expanded {
		return c, errors.New("--secret takes your variable's name and the hosts that may see its value, as in --secret API_KEY=api.example.com")
	}
	for written := range strings.SplitSeq(hosts, ",") {
		host, err := policy.CredentialHost(written)
		if err != nil || !strings.ContainsAny(host, ".:") {
			return c, fmt.Errorf("--secret %s: after = come hosts, like api.example.com,*.example.org, with no port; the value stays in your variable", name)
		}
		c.Hosts = append(c.Hosts, host)
	}
	if strings.TrimSpace(value) == "" {
		return c, fmt.Errorf("--secret %s: your variable of that name is unset or empty; export it first", name)
	}
	return c, nil
}
