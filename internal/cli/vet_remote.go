package cli

import (
	"github.com/spf13/cobra"

	"belljar/internal/vet/remote"
	"belljar/internal/vet/source"
)

// remoteOptions are the flags of vet that only an MCP URL takes.
type remoteOptions struct {
	headers []string
	probe   bool
}

func (o *remoteOptions) addFlags(command *cobra.Command) {
	command.Flags().StringArrayVar(&o.headers, "header", nil, "send this `'Name: value'` to an MCP URL, for a token; it is never shown or stored")
	command.Flags().BoolVar(&o.probe, "probe", false, "call at most 10 of an MCP URL's read-only tools, once each; this is advisory, and never scored")
}

// check refuses flags that do not fit the target. One that does not parse is for vet to report.
func (o *remoteOptions) check(command *cobra.Command, args []string, staticOnly bool) error {
	target, err := source.ParseTarget(args[0])
	switch isRemote := target.Kind == source.KindRemote; {
	case err != nil:
	case o.probe && !isRemote:
		return usage(command, "--probe is only for an MCP URL; any other target has its tools called in the sandbox")
	case len(o.headers) > 0 && !isRemote:
		return usage(command, "--header is only for an MCP URL")
	case o.probe && staticOnly:
		return usage(command, "--probe calls tools and --static-only forbids that; give one")
	case isRemote && len(args) > 1:
		return usage(command, "an MCP URL takes no server arguments, since belljar does not start it")
	}
	return nil //nolint:nilerr // See above.
}

// shownTarget is a target's argument without the credentials that an MCP URL may hold.
func shownTarget(arg string, target source.Target) string {
	if target.Kind != source.KindRemote {
		return arg
	}
	address, err := remote.Parse(target.Name, nil)
	if err != nil {
		return "the URL"
	}
	return address.Name
}
