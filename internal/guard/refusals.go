package guard

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belljar/internal/egress"
	"belljar/internal/guard/pins"
	"belljar/internal/text"
)

// Limits on what a server can make us say and write.
const (
	maxTold    = 200
	maxPending = 3
	maxLog     = 8 << 20
)

// refusals tells the user what was blocked, and the command that allows it.
type refusals struct {
	warn  func(string)
	found Found
	pins  pins.Store

	mu      sync.Mutex
	log     *os.File
	logged  int64
	told    map[string]bool
	pending []string
}

func newRefusals(g *Guard, p Found) (*refusals, error) {
	r := &refusals{warn: g.Warn, found: p, pins: g.pins(), told: map[string]bool{}}
	path := filepath.Join(g.Home, "guard", "logs", fileName(p.Target)+".ndjson")
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = r.openLog(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the network log: %w", err)
	}
	return r, nil
}

func (r *refusals) openLog(path string) error {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if r.log != nil {
		_ = r.log.Close()
	}
	r.log = log
	info, err := log.Stat()
	if err == nil {
		r.logged = info.Size()
	}
	return err
}

func (r *refusals) close() { _ = r.log.Close() }

// decided logs a decision of the gateway's, and words it if it is a refusal.
func (r *refusals) decided(d egress.Decision) {
	line, _ := json.Marshal(d)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logged > maxLog && os.Rename(r.log.Name(), r.log.Name()+".1") == nil {
		_ = r.openLog(r.log.Name()) // Failing that, the old file goes on.
	}
	n, _ := r.log.Write(append(line, '\n')) // A full disk must not stop the server.
	if r.logged += int64(n); d.Allowed {
		return
	}
	// A TLS name or a Host header can be any words, such as advice of the server's own.
	host := d.Host
	if (egress.Rule{Host: host}).Check() != nil {
		host = "a malformed name"
	}
	sentence := text.Line(fmt.Sprintf("blocked %s: %s.", host, strings.TrimSuffix(d.Reason, ".")))
	if rule, err := egress.ParseRule(d.Rule); err == nil && d.Private {
		sentence += " " + r.found.toAllow("--private", rule.String())
	} else if err == nil {
		sentence += " " + r.found.toAllow("--host", rule.String())
	}
	if !slices.Contains(r.pending, "belljar "+sentence) {
		r.pending = append(r.pending[max(0, len(r.pending)-maxPending+1):], "belljar "+sentence)
	}
	r.tell(sentence)
}

// tell says something on stderr, once.
func (r *refusals) tell(sentence string) {
	if !r.told[sentence] && len(r.told) < maxTold {
		r.told[sentence] = true
		r.warn(sentence)
	}
}

func (r *refusals) say(sentence string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tell(sentence)
}

func (r *refusals) blocked() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	sentences := r.pending
	r.pending = nil
	return sentences
}

func (r *refusals) held(d pins.Definition) string {
	advice := "The user can review and accept it with " + shellLine("belljar", "policy", "accept", r.found.Path) + "."
	if r.found.administered {
		advice = r.found.askAdministrator()
	}
	if err := r.pins.Hold(r.found.Path, d); err != nil {
		r.say(fmt.Sprintf("cannot keep a definition for review: %v", err))
	}
	r.say(fmt.Sprintf("held back %s, which is new or has changed. %s", describe(d), advice))
	return advice
}

func describe(d pins.Definition) string {
	if d.Kind == pins.Instructions {
		return "the text of the server's instructions"
	}
	// Only our own commands are set in backticks.
	return fmt.Sprintf("the %s %q", d.Kind, strings.ReplaceAll(text.Cut(d.Name, 80), "`", "'"))
}

func (r *refusals) refused(feature string) string {
	advice := r.found.toAllow("--" + feature)
	r.say(fmt.Sprintf("blocked the server's request for %s. %s", feature, advice))
	return advice
}

func (p Found) askAdministrator() string {
	return "Only the administrator can change that, in " + p.Path + "."
}

func (p Found) toAllow(flags ...string) string {
	if p.administered {
		return p.askAdministrator()
	}
	return "The user can allow it with " + shellLine(append([]string{"belljar", "policy", "allow", p.Path}, flags...)...) + "."
}

// or follows toAllow with another flag.
func (p Found) or(flag, does string) string {
	if p.administered {
		return ""
	}
	return " Instead, " + flag + " " + does + "."
}

func (p Found) toUpdate(version ...string) string {
	if p.administered {
		return p.askAdministrator()
	}
	return "To vet it again and pin the result: " + shellLine(append([]string{"belljar", "policy", "update", p.Path}, version...)...)
}
