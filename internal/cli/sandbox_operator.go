package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/api"
)

func operatorCommands() []*cobra.Command {
	volumes := listing("volumes", "List the volumes that sandboxes may attach", (*client.Client).Volumes, "NAME ACCESS READERS WRITER",
		func(v api.Volume) []string {
			return []string{v.Name, "read" + ifSet(!v.ReadOnly, ",write"), strconv.Itoa(v.Readers), ifSet(v.Written, "yes")}
		})
	return []*cobra.Command{
		poolCommand(), volumes, tenantCommand(), tokenCommand(), nodeCommand(), drainCommand(), usageCommand(),
		printing("metrics", "Print the server's metrics, in Prometheus's format", (*client.Client).Metrics),
		printing("openapi", "Print the OpenAPI document of the server's API", (*client.Client).OpenAPI),
	}
}

func printing(use, short string, get func(*client.Client, context.Context) ([]byte, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: takes(0, 0), RunE: served(func(ctx context.Context, c *client.Client, _ []string) error {
		data, err := get(c, ctx)
		if err == nil {
			_, err = os.Stdout.Write(data)
		}
		return err
	})}
}

// outOf is like "3 of 10", or "3" if there is no limit.
func outOf(used, limit api.Amounts) (sandboxes, memory, snapshots, disk string) {
	count := func(used, limit int) string { return strconv.Itoa(used) + ifSet(limit, " of "+strconv.Itoa(limit)) }
	size := func(used, limit int64) string { return sizeText(used) + ifSet(limit, " of "+sizeText(limit)) }
	return count(used.Sandboxes, limit.Sandboxes), size(used.Memory, limit.Memory), count(used.Snapshots, limit.Snapshots), size(used.Disk, limit.Disk)
}

func nodeRows(n api.Node) (rows [][]string) {
	sandboxes, memory, snapshots, disk := outOf(n.Used, n.Limit)
	if n.Name != "" {
		rows = append(rows, []string{"name", n.Name})
	}
	return append(rows, [][]string{
		{"version", n.Version}, {"backend", n.Backend}, {"draining", strconv.FormatBool(n.Draining)},
		{"sandboxes", fmt.Sprintf("%s: %d running, %d hibernated", sandboxes, n.Running, n.Hibernated)},
		{"warm", strconv.Itoa(n.Warm)}, {"memory", memory}, {"snapshots", snapshots}, {"disk", disk},
	}...)
}

func nodeCommand() *cobra.Command {
	return showing(&cobra.Command{Use: "node", Short: "Describe the server, and its load", Args: takes(0, 0)},
		func(ctx context.Context, c *client.Client, _ []string) (api.Node, error) { return c.Node(ctx) }, nodeRows)
}

func drainCommand() *cobra.Command {
	command := &cobra.Command{Use: "drain", Short: "Have the server refuse new sandboxes; the others run on, or in a cluster move away", Args: takes(0, 0)}
	off := command.Flags().Bool("off", false, "take new sandboxes again")
	return showing(command, func(ctx context.Context, c *client.Client, _ []string) (api.Node, error) { return c.Drain(ctx, !*off) }, nodeRows)
}
