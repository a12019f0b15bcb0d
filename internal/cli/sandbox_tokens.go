package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/server/auth"
)

func tokenCommand() *cobra.Command {
	var grant api.Grant
	create := &cobra.Command{Use: "create --root|--tenant NAME|--sandbox ID", Short: "Make a token, and print it this once", Args: takes(0, 0)}
	flags := create.Flags()
	flags.BoolVar(&grant.Root, "root", false, "for the operator; only on the server's own machine")
	flags.StringVar(&grant.Tenant, "tenant", "", "for the tenant of this `name`")
	flags.StringVar(&grant.Sandbox, "sandbox", "", "for using the sandbox with this `id`, and nothing else")
	flags.StringVar(&grant.Name, "name", "", "a `note` on what it is for")
	showing(create, func(ctx context.Context, c *client.Client, _ []string) (api.Token, error) {
		return c.CreateToken(ctx, grant)
	},
		func(t api.Token) [][]string { return [][]string{{t.Secret}} })

	revoke := forEach("rm ID...", "Revoke tokens, and end their calls under way", (*client.Client).RevokeToken)
	revoke.Aliases = []string{"revoke"}
	return plural(collection("token", "List, make and revoke tokens", func(use string) *cobra.Command {
		return listing(use, "List tokens, without their secrets", (*client.Client).Tokens, "ID TENANT SANDBOX CREATED NAME",
			func(t api.Token) []string { return []string{t.ID, t.Tenant, t.Sandbox, timeText(t.Created), t.Name} })
	}, create, revoke, e2bKeyCommand()))
}

func e2bKeyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "e2b [-]", Short: "Print BELLJAR_TOKEN, or with - the token on standard input, as an E2B_API_KEY", Args: takes(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			token := os.Getenv("BELLJAR_TOKEN")
			if len(args) > 0 {
				if args[0] != "-" {
					return usage(command, "a token is not an argument, where others could see it; set BELLJAR_TOKEN, or pipe it in and give -")
				}
				piped, err := io.ReadAll(io.LimitReader(command.InOrStdin(), 4<<10))
				if token = string(piped); err != nil {
					return err
				}
			}
			words := strings.Fields(token)
			if len(words) != 1 {
				return usage(command, "give one token: set BELLJAR_TOKEN, or pipe in that of `belljar sandbox token create` and give -")
			}
			_, err := fmt.Fprintln(command.OutOrStdout(), auth.E2BKey(words[0]))
			return err
		},
	}
}
