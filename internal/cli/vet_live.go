package cli

import (
	"github.com/spf13/cobra"

	"belljar/internal/clients"
	"belljar/internal/vet"
	"belljar/internal/vet/source"
)

type liveOptions struct {
	on      bool
	network networkOptions
}

func (o *liveOptions) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&o.on, "live", false, "give it real replies from its vendor, the hosts that it declares and those that you allow")
	o.network.declareRules(command)
}

// prepare checks the flags before anything starts. It gives nil for a sealed run.
func (o *liveOptions) prepare(command *cobra.Command, arg string, staticOnly bool) (*vet.Live, error) {
	if !o.on {
		for _, flag := range []string{"allow-host", "secret", "admit", "proxy"} {
			if command.Flags().Changed(flag) {
				return nil, usage(command, "--%s is only for a run with a real network; add --live", flag)
			}
		}
		return nil, nil
	}
	target, _ := source.ParseTarget(arg) // A bad one is reported as for any run.
	switch {
	case staticOnly:
		return nil, usage(command, "--live runs it and --static-only forbids that; give one")
	case target.Kind == source.KindRemote:
		return nil, usage(command, "--live is not for an MCP URL, which belljar does not run; --probe calls its tools")
	case clients.IsConfig(arg):
		return nil, usage(command, "--live takes one target, not a client's whole config")
	}
	forbidden, err := forbiddenAddresses()
	if err != nil {
		return nil, err
	}
	live := &vet.Live{Forbidden: forbidden}
	network, err := o.network.prepare(nil, nil)
	if network != nil {
		live.Policy = network.first
	}
	return live, err
}
