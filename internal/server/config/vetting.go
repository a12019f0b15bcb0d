package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"belljar/internal/catalog"
	"belljar/internal/outward"
	"belljar/internal/yamlfile"
)

const day = 24 * time.Hour

func (r reader) vetting(n *yaml.Node, c *Config) error {
	v := &c.Vetting
	return fields(n, keys{
		"url":        one(&v.URL, publicURL),
		"slots":      one(&v.Slots, slots),
		"rate":       one(&c.Rate, rate),
		"recheck":    one(&v.Recheck, period),
		"selfcheck":  one(&v.Selfcheck, period),
		"admit":      many(&v.Guard.Admit, admission),
		"lists":      many(&v.Lists, r.list),
		"registries": many(&v.Registries, webURL),
		"alerts":     func(n *yaml.Node) error { return r.alerts(n, c) },
	})
}

// webURL leaves the value out of its error, since a URL may hold a secret.
func webURL(s string) (string, error) {
	if u, err := url.Parse(s); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", errors.New("this is not a web address; write it like https://host.example.com/path")
	}
	return s, nil
}

func publicURL(s string) (string, error) {
	whole, err := origin(s)
	if _, notWeb := webURL(whole); err != nil || notWeb != nil {
		return "", errors.New("this is not where people find the server; write it like https://vetting.example.com, with no path")
	}
	return whole, nil
}

func slots(s string) (int, error) {
	n, err := count(s)
	if err != nil || n < 2 || n > catalog.MostSlots {
		return 0, fmt.Errorf("%.80q is not a number of slots; write one from 2 to %d, since one is kept for the scans that people wait for", s, catalog.MostSlots)
	}
	return n, nil
}

func period(s string) (time.Duration, error) {
	plain := strings.ReplaceAll(strings.ToLower(s), " ", "")
	if plain == "never" || plain == "off" {
		return -1, nil
	}
	d, err := time.ParseDuration(plain)
	if number, ok := strings.CutSuffix(plain, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		d = time.Duration(days) * day
	}
	if err != nil || d < time.Second {
		return 0, fmt.Errorf("%.80q is not a period of a second or more; write it with its unit, like 30m, 6h or 7d, or write never", s)
	}
	return d, nil
}

func admission(s string) (string, error) { return s, outward.Guard{Admit: []string{s}}.Validate() }

func (r reader) list(s string) (string, error) {
	if strings.Contains(s, "://") {
		return webURL(s)
	}
	path, err := r.path(s)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("%.200q is not a file that the server can see; make it, or mend the path", path)
	}
	return path, nil
}

// alerts takes its secret from a file or a variable, as a credential does.
func (r reader) alerts(n *yaml.Node, c *Config) error {
	alerts := &c.Vetting.Alerts
	var variable string
	err := fields(n, keys{"webhook": one(&alerts.Webhook, webURL), "secret_file": one(&alerts.Secret, r.content), "secret_variable": one(&variable, asIs)})
	switch {
	case err != nil:
		return err
	case variable != "" && alerts.Secret != "":
		return yamlfile.At(n.Line, "`alerts` has both `secret_file` and `secret_variable`; keep one")
	case variable != "":
		alerts.Secret = strings.TrimSpace(r.getenv(variable))
	}
	if alerts.Webhook == "" {
		return yamlfile.At(n.Line, "`alerts` needs a `webhook` to post to")
	}
	if key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(alerts.Secret, "whsec_")); err != nil || len(key) < 24 {
		return yamlfile.At(n.Line, "`alerts` needs a secret of 24 bytes or more in base64, from `secret_file` or `secret_variable`; `openssl rand -base64 32` makes one")
	}
	alerts.Secret = "whsec_" + strings.TrimPrefix(alerts.Secret, "whsec_")
	return nil
}

// Rate lets Count calls through at once, and as many again in each Period.
type Rate struct {
	Count  int
	Period time.Duration
}

var periods = [...]struct {
	name   string
	length time.Duration
}{{"second", time.Second}, {"minute", time.Minute}, {"hour", time.Hour}, {"day", day}}

func (r Rate) String() string {
	for _, p := range periods {
		if p.length == r.Period {
			return fmt.Sprintf("%d/%s", r.Count, p.name)
		}
	}
	return fmt.Sprintf("%d/%s", r.Count, r.Period)
}

func rate(s string) (Rate, error) {
	number, unit, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(s), " ", ""), "/")
	if n, err := count(number); err == nil && n > 0 && unit != "" {
		for _, p := range periods {
			if strings.HasPrefix(p.name, unit) {
				return Rate{n, p.length}, nil
			}
		}
	}
	return Rate{}, fmt.Errorf("%.80q is not a rate; write it like 60/minute, 500/hour or 2000/day", s)
}
