package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"belljar/internal/show"
	"belljar/internal/text"
	"belljar/internal/vet/rules"
)

func explainCommand() *cobra.Command {
	var codes []string
	for _, rule := range rules.All() {
		codes = append(codes, rule.Code)
	}
	return &cobra.Command{
		Use:       "explain [CODE]",
		Short:     "Say what a finding's code means, or list every code",
		Example:   "  belljar explain\n  belljar explain undeclared_egress",
		ValidArgs: codes,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usage(command, "name one code, or none to list them all")
			}
			if len(args) == 0 {
				_, err := os.Stdout.WriteString(show.Rules(screen(os.Stdout)))
				return err
			}
			// The terminal's report has codes in brackets, which are easily copied too.
			code := strings.ReplaceAll(strings.ToLower(strings.Trim(args[0], "[] ")), "-", "_")
			for _, rule := range rules.All() {
				if rule.Code == code {
					_, err := os.Stdout.WriteString(show.Rule(rule, screen(os.Stdout)))
					return err
				}
			}
			if near := text.Nearest(code, codes); near != "" {
				return fmt.Errorf("there is no code %q; did you mean %s?", args[0], near)
			}
			return fmt.Errorf("there is no code %q; `belljar explain` lists them", args[0])
		},
	}
}
