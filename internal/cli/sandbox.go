package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/homedir"
)

// To add a command, write it in a file of its own with served, and list it here on a line of its own.
// Its examples go in sandboxExamples.
func sandboxCommand() *cobra.Command {
	command := group("sandbox", "Work with the sandboxes of a server; `belljar serve` starts one",
		lifeCommands(),
		snapshotCommands(),
		operatorCommands(),
		fileCommands(),
		processCommands(),
		portCommands(),
		gitCommands(),
		lspCommands(),
		codeCommands(),
	)
	return giveExamples(command, sandboxExamples())
}

// served makes a command's RunE of a function that needs the server. Its context ends at Ctrl-C.
func served(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		c, err := sandboxClient()
		if err != nil {
			return err
		}
		defer c.Close()
		ctx, stop := interruptible()
		defer stop()
		return noServer(run(ctx, c, args))
	}
}

// socketName is the server's socket, in the home folder.
const socketName = homedir.Socket

// sandboxClient finds the server. Pass the errors of its calls through noServer, as served does.
// A person is told of a failure at once, so nothing is tried again.
func sandboxClient() (*client.Client, error) { return client.FromEnv(client.WithRetries(0)) }

// noServer adds the next step to an error that comes of there being no server.
func noServer(err error) error {
	if errors.Is(err, client.ErrUnreachable) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)) {
		return fmt.Errorf("%w\nStart one with `belljar serve`, or set BELLJAR_URL and BELLJAR_TOKEN to one that runs", err)
	}
	return err
}

// optional is an argument that may have been left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
