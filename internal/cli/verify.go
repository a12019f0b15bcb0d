package cli

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/internal/bounded"
	"belljar/internal/image"
	"belljar/internal/signing"
	"belljar/internal/text"
	"belljar/internal/vet/source"
	"belljar/report"
)

// These bound a report or a key set. A few bytes of JSON can take hundreds once they are decoded.
const (
	maxDocument = 256 << 20
	maxTokens   = 2_000_000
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
	jwks, err := o.keys(ctx)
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

func (o verifyOptions) keys(ctx context.Context) ([]byte, error) {
	if o.jwks == "" {
		jwks, err := ownKeys(signing.Load)
		if errors.Is(err, fs.ErrNotExist) {
			// No key of ours can have signed it. A key that nobody holds gets the same words from Verify.
			nobodys, _, err := ed25519.GenerateKey(nil)
			if err != nil {
				return nil, err
			}
			return report.JWKS(nobodys)
		}
		return jwks, err
	}
	read := readDocument
	if strings.HasPrefix(o.jwks, "https://") || strings.HasPrefix(o.jwks, "http://") {
		read = func(url string) ([]byte, error) { return fetchDocument(ctx, url) }
	}
	jwks, err := read(o.jwks)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys for --jwks: %w", err)
	}
	return jwks, nil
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

func readDocument(path string) ([]byte, error) {
	if path == "-" {
		return decodeDocument(os.Stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return decodeDocument(f)
}

func fetchDocument(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s; check the address, which for a belljar server ends in /.well-known/jwks.json", response.Status)
	}
	return decodeDocument(response.Body)
}

// decodeDocument also takes what a Windows shell makes of redirected output: a BOM, or UTF-16.
func decodeDocument(r io.Reader) ([]byte, error) {
	data, err := bounded.ReadAll(r, maxDocument)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("it is larger than %d MiB, which no report or key set is", maxDocument>>20)
	}
	if data = text.Unmark(data); crowded(data) {
		return nil, fmt.Errorf("it has over %d names and values, which no report or key set has", maxTokens)
	}
	return data, err
}

// crowded leaves what is not JSON to the decoder. It passes over a call's arguments, which stay
// undecoded, and whose size a target chooses.
func crowded(data []byte) bool {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxTokens + 1 {
		token, err := tokens.ReadToken()
		if kind, read := tokens.StackIndex(tokens.StackDepth()); err == nil && kind == '{' && read%2 == 1 && token.String() == "arguments" && tokens.PeekKind() == '{' {
			err = tokens.SkipValue()
		}
		if err != nil {
			return false
		}
	}
	return true
}
