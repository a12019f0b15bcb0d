package cli

import (
	"context"
	"encoding/json/jsontext"
	"fmt"

	"github.com/spf13/cobra"

	"belljar/internal/show"
	"belljar/internal/vet/source"
	"belljar/report"
)

type showOptions struct {
	output
	accept, jwks, target string
}

func showCommand() *cobra.Command {
	var o showOptions
	command := &cobra.Command{
		Use:   "show REPORT",
		Short: "Write a stored report in another format, without running anything",
		Long: "Write a report that `belljar vet --json` printed in any format. REPORT is a file, or - for standard\n" +
			"input. One that does not verify is still shown, and marked as unverified.\n\n" +
			"Exits with 0, whatever the verdict; 2 if belljar could not do the job.",
		Example: "  belljar show report.json\n  belljar show report.json --output report.html\n" +
			"  belljar show report.json --format sarif --target ./server --accept accepted.yaml",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usage(command, "name one report")
			}
			if err := o.settle(command); err != nil {
				return err
			}
			return o.show(command.Context(), args[0])
		},
	}
	o.addFlags(command)
	addAcceptFlag(command, &o.accept)
	command.Flags().StringVar(&o.jwks, "jwks", "", "trust the keys in this `file or URL`, in place of your own")
	command.Flags().StringVar(&o.target, "target", "", "the `path` of the folder or archive that was vetted, for accepted findings and SARIF's paths")
	return command
}

func (o *showOptions) show(ctx context.Context, path string) error {
	r, err := loadReport(ctx, path, o.jwks)
	if err != nil {
		return err
	}
	target, err := o.targetOf(r.Report)
	if err != nil {
		return err
	}
	list, err := loadAccepted(o.accept, target)
	if err != nil {
		return err
	}
	v, err := newView(r.Report, target, list, &o.output)
	if err != nil {
		return err
	}
	v.Unverified = r.unverified
	if o.format.name == "json" {
		// Our types would add and drop members of another release's report, and so break its signature.
		data, err := show.JSON(jsontext.Value(r.data))
		if err != nil {
			return err
		}
		return o.put(v, string(data))
	}
	return o.write(v)
}

// targetOf names a report's target as vet was asked for it. A report does not hold a local one's path.
func (o *showOptions) targetOf(r *report.Report) (source.Target, error) {
	published := r.Target.Kind == source.KindNPM || r.Target.Kind == source.KindPyPI
	switch {
	case published && o.target == "":
		// A name that does not parse matches no entry.
		target, _ := source.ParseTarget(r.Target.Kind + ":" + r.Target.Name)
		return target, nil
	case o.target == "":
		if o.accept != "" {
			remark("No finding is accepted, since the report does not hold its target's path; name that with --target.")
		}
		return source.Target{}, nil
	}
	target, err := source.ParseTarget(o.target)
	if err == nil && (published != (target.Path == "") || published && (target.Kind != r.Target.Kind || target.Name != r.Target.Name)) {
		err = fmt.Errorf("the report is about the %s target %s, and --target %s is something else", r.Target.Kind, r.Target.Name, shownTarget(o.target, target))
	}
	return target, err
}
