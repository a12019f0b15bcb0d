package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/internal/image"
	"belljar/internal/text"
	"belljar/internal/vet/source"
	"belljar/report"
)

type verifyOptions struct{ jwks, target, maxAge string }

func verifyCommand() *cobra.Command {
	var o verifyOptions
	command := &cobra.Command{
		Use:   "verify REPORT",
		Short: "Check a report's signatures, and recompute its score",
		Long: "Check that a report is exactly what a trusted key signed, and that its score follows from its\n" +
			"findings. REPORT is a file that `belljar vet --json` printed, or - for standard input.\n\n" +
			"Exits with 0 if it is valid; 1 if it is not; 2 if belljar could not tell.",
		Example: "  belljar verify report.json\n  belljar verify report.json --jwks keys.json --target npm:left-pad --max-age 7d",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usage(command, "name one report")
			}
			ctx, stop := interruptible()
			defer stop()
			err := o.verify(ctx, args[0])
			if errors.Is(err, report.ErrInvalid) {
				return exit{1, err}
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.jwks, "jwks", "", "trust the keys in this `file or URL`, in place of your own")
	flags.StringVar(&o.target, "target", "", "also check that the report is about this `target`, as it is now")
	flags.StringVar(&o.maxAge, "max-age", "", "also check that the report is no older than this `time`, like 12h or 7d")
	return command
}

func (o verifyOptions) verify(ctx context.Context, path string) error {
	maxAge, err := parseAge(o.maxAge)
	if err != nil {
		return err
	}
	data, err := readDocument(path)
	if err != nil {
		return fmt.Errorf("cannot read the report: %w", err)
	}
	jwks, err := trustedKeys(ctx, o.jwks)
	if err != nil {
		return err
	}
	var scan struct{ Run, Report, Attestation json.RawMessage }
	if json.Unmarshal(data, &scan) == nil && scan.Run != nil && scan.Report != nil && scan.Attestation == nil {
		return fmt.Errorf("%s is a server's scan, of which only the report is signed; take that out, as with `jq .report`", path)
	}
	r, err := report.Verify(data, jwks)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if age := time.Since(r.Date); o.maxAge != "" && age > maxAge {
		return fmt.Errorf("%w: it is %s old, past --max-age %s; vet the target again", report.ErrInvalid, age.Round(time.Second), o.maxAge)
	}
	if o.target != "" {
		if err := o.checkTarget(ctx, r.Target); err != nil {
			return err
		}
	}
	_, err = fmt.Printf("Valid: %s got %s, grade %s, score %d, examined: %s, on %s.\n",
		text.Line(strings.TrimSpace(r.Target.Name+" "+r.Target.Version)), r.Verdict, r.Grade, r.Score,
		text.Line(string(r.Examined)), r.Date.Format(time.DateOnly))
	return err
}

// checkTarget needs no network for a folder, an archive or an exact version.
func (o verifyOptions) checkTarget(ctx context.Context, signed report.Target) error {
	asked, err := source.ParseTarget(o.target)
	if err != nil {
		return err
	}
	shown := shownTarget(o.target, asked)
	same := asked.Kind == signed.Kind && asked.Name == signed.Name
	if asked.Path != "" || asked.Kind == source.KindRemote && shown == signed.Name || same && asked.Version != signed.Version {
		vetter, err := newVetter(image.Host(ctx, cacheDir()))
		if err != nil {
			return err
		}
		defer vetter.Registry.Close()
		digest, err := vetter.Digest(ctx, asked)
		if err != nil {
			return err
		}
		same = digest == signed.Digest
	}
	if !same {
		return fmt.Errorf("%w: it is about %s %s (%.19s), and %s is something else; vet that",
			report.ErrInvalid, signed.Name, signed.Version, signed.Digest, shown)
	}
	return nil
}

func parseAge(arg string) (time.Duration, error) {
	age, err := time.ParseDuration(arg)
	if number, ok := strings.CutSuffix(arg, "d"); ok {
		var days float64
		days, err = strconv.ParseFloat(number, 64)
		age = time.Duration(min(days, 36500) * float64(24*time.Hour))
	}
	if arg != "" && (err != nil || age < 0) {
		return 0, fmt.Errorf("--max-age %s is not a length of time; write it like 12h or 7d", arg)
	}
	return age, nil
}
