package cli

import (
	"context"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/api"
)

func snapshotCommands() []*cobra.Command {
	checkpoint := showing(&cobra.Command{Use: "checkpoint ID", Short: "Save a sandbox as it is, and print an id for create --from", Args: takes(1, 1)},
		func(ctx context.Context, c *client.Client, args []string) (api.Snapshot, error) {
			return c.Sandbox(args[0]).Checkpoint(ctx)
		}, func(s api.Snapshot) [][]string { return [][]string{{s.ID}} })
	promote := showing(&cobra.Command{Use: "promote ID NAME", Short: "Save a sandbox as a template, for create --template", Args: takes(2, 2)},
		func(ctx context.Context, c *client.Client, args []string) (api.Snapshot, error) {
			return c.Sandbox(args[0]).Promote(ctx, args[1])
		}, func(s api.Snapshot) [][]string { return [][]string{{s.Name}} })

	const heading = " SANDBOX POOL MEMORY SIZE CREATED TENANT"
	row := func(first string, s api.Snapshot) []string {
		return []string{first, s.Sandbox, s.Pool, sizeText(s.Memory), sizeText(s.Size), timeText(s.Created), s.Tenant}
	}
	return []*cobra.Command{
		checkpoint, promote,
		collection("checkpoints", "List or delete checkpoints", func(use string) *cobra.Command {
			return listing(use, "List checkpoints", (*client.Client).Checkpoints, "ID"+heading, func(s api.Snapshot) []string { return row(s.ID, s) })
		}, forEach("rm ID...", "Delete checkpoints", (*client.Client).DeleteCheckpoint)),
		collection("templates", "List or delete templates", func(use string) *cobra.Command {
			return listing(use, "List templates", (*client.Client).Templates, "NAME"+heading, func(s api.Snapshot) []string { return row(s.Name, s) })
		}, forEach("rm NAME...", "Delete templates", (*client.Client).DeleteTemplate)),
	}
}
