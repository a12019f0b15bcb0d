package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"belljar/internal/api"
	"belljar/internal/egress"
	"belljar/internal/policy"
	"belljar/internal/sandbox"
	"belljar/internal/text"
)

func asIs(s string) (string, error) { return s, nil }

// Address reads where to listen. A port alone is on loopback.
func Address(s string) (string, error) {
	address := s
	if !strings.Contains(s, ":") {
		address = "127.0.0.1:" + s
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%.80q is not an address to listen on; write it like 127.0.0.1:7477", s)
	}
	return address, nil
}

var plainName = text.Pattern(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func hostName(s string) (string, error) {
	name := s
	if host, _, err := net.SplitHostPort(s); err == nil && !strings.Contains(s, "/") {
		name = host
	}
	if name = strings.TrimSuffix(strings.ToLower(name), "."); !plainName().MatchString(name) && net.ParseIP(name) == nil {
		return "", fmt.Errorf("%.80q is not a name of this server; write it like sandboxes.example.com, with no scheme or wildcard", s)
	}
	return name, nil
}

// origin writes one as browsers send it.
func origin(s string) (string, error) {
	u, err := url.Parse(strings.ToLower(s))
	if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || strings.Contains(s, "*") {
		return "", errors.New("this is not an origin; write it like https://app.example.com, with no path or wildcard")
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}

// previewSite takes a domain, or its origin as visitors reach it through a proxy.
func previewSite(s string) (site url.URL, _ error) {
	site.Host = strings.TrimSuffix(strings.ToLower(s), ".")
	name := site.Host
	if whole, err := origin(s); err == nil && (strings.HasPrefix(whole, "http://") || strings.HasPrefix(whole, "https://")) {
		site.Scheme, site.Host, _ = strings.Cut(whole, "://")
		name = site.Hostname()
	}
	// A preview's own label takes up to 64 of a name's 253 characters.
	if !plainName().MatchString(name) || net.ParseIP(name) != nil || len(name) > 189 {
		return url.URL{}, fmt.Errorf("%.80q is not a domain for previews; write it like preview.example.net, or as https://preview.example.net behind a proxy", s)
	}
	return site, nil
}

func level(s string) (l slog.Level, err error) {
	if l.UnmarshalText([]byte(strings.TrimSuffix(strings.ToLower(s), "ing"))) != nil {
		return 0, fmt.Errorf("%.80q is not a level of the log; write debug, info, warn or error", s)
	}
	return l, nil
}

func count(s string) (int, error) {
	n, err := strconv.ParseUint(s, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a count; write a whole number, like 4", s)
	}
	return int(n), nil
}

func boolean(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.80q is neither true nor false; write one of those", s)
}

// Limit reads a size of memory or disk, where 0 is none.
func Limit(s string) (int64, error) {
	if s == "0" {
		return 0, nil
	}
	// A limit may be larger than any one sandbox.
	if number, ok := strings.CutSuffix(strings.TrimRight(strings.ToLower(s), "ib"), "t"); ok {
		if n, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && n >= 1 && n <= 1<<20 {
			return int64(n * (1 << 40)), nil
		}
	}
	size, err := sandbox.ParseMemory(s)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a size of 64M or more; write it like 512M, 20G or 2T", s)
	}
	return size, nil
}

func seconds(s string) (api.Seconds, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(strings.ToLower(s), " ", ""))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%.80q is not a length of time; write it with its unit, like 30s, 5m or 1h", s)
	}
	return api.Seconds(d.Seconds()), nil
}

func rule(s string) (string, error) {
	r, err := egress.ParseRule(s)
	return r.String(), err
}

func proxy(s string) (string, error) { return s, egress.Policy{Proxy: s}.Check() }

func (r reader) path(s string) (string, error) {
	if s == "" {
		return "", errors.New("this path is empty; write one")
	}
	path, err := policy.Expand(s)
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, path)
	}
	return filepath.Clean(path), err
}

func (r reader) folder(s string) (string, error) {
	path, err := r.path(s)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%.200q is not a folder that the server can see; make it, or mend the path", path)
	}
	return path, nil
}

// content leaves the path out of its error: it may be the secret, put in the wrong place.
func (r reader) content(s string) (string, error) {
	path, err := r.path(s)
	if err != nil {
		return "", err
	}
	data, err := readFile(path)
	if e, ok := errors.AsType[*os.PathError](err); ok {
		return "", fmt.Errorf("cannot read the file that is named here (%w); mend the path", e.Err)
	}
	return strings.TrimSpace(text.Decode(data)), err
}
