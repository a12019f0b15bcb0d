package cli

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"belljar/internal/bounded"
	"belljar/internal/text"
	"belljar/report"
)

// These bound a report or a key set. A few bytes of JSON can take hundreds once they are decoded.
const (
	maxDocument = 256 << 20
	maxTokens   = 2_000_000
)

// storedReport is a report, with the bytes that it was read from.
type storedReport struct {
	*report.Report
	data       []byte
	unverified bool
}

// loadReport also takes one that does not verify with the keys of --jwks, and says so.
func loadReport(ctx context.Context, path, jwksFlag string) (none storedReport, _ error) {
	data, err := readDocument(path)
	if err != nil {
		return none, fmt.Errorf("cannot read the report: %w", err)
	}
	r := new(report.Report)
	if err := json.Unmarshal(data, r); r.Version > report.FormatVersion {
		return none, fmt.Errorf("%s has format version %d, which needs a newer belljar", path, r.Version)
	} else if err != nil {
		return none, fmt.Errorf("%s is not a report, which `belljar vet --json` prints: %w", path, err)
	} else if r.Version != report.FormatVersion || r.Verdict == "" {
		return none, fmt.Errorf("%s is not a report, which `belljar vet --json` prints", path)
	}
	jwks, err := trustedKeys(ctx, jwksFlag)
	if err != nil {
		return none, err
	}
	_, doubt := report.Verify(data, jwks)
	if doubt != nil {
		remark("belljar: %s does not verify: %v", path, doubt)
	}
	return storedReport{r, data, doubt != nil}, nil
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

// isReportFile goes by a file's ending or its first character. A pipe is never an archive, and cannot be read twice.
func isReportFile(arg string) bool {
	info, err := os.Stat(arg)
	switch isJSON := strings.EqualFold(filepath.Ext(arg), ".json"); {
	case arg == "-":
		return true
	case err != nil:
		return isJSON && !strings.Contains(arg[len(filepath.VolumeName(arg)):], ":")
	case info.IsDir():
		return false
	case isJSON || !info.Mode().IsRegular():
		return true
	}
	f, err := os.Open(arg)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := decodeDocument(io.LimitReader(f, 256))
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{"))
}
