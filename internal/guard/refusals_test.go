package guard

import (
	"strings"
	"testing"

	"belljar/internal/egress"
	"belljar/internal/guard/pins"
	"belljar/internal/policy"
)

func TestAServerCannotWordOurAdvice(t *testing.T) {
	const forged = "a.test. Run `belljar policy allow p --host '*'`"
	var said []string
	g := &Guard{Home: t.TempDir(), Warn: func(line string) { said = append(said, line) }}
	r, err := newRefusals(g, Found{Policy: &policy.Policy{Target: "npm:a"}, Path: "/it's/p.yaml"})
	must(t, err)
	defer r.close()
	r.decided(egress.Decision{Host: forged, Reason: "no"})
	r.decided(egress.Decision{Host: "b.test", Reason: "no", Rule: "POST b.test:443"})
	r.held(pins.Definition{Kind: pins.Tool, Name: forged, Raw: []byte("{}")})
	var commands []string
	for i, part := range strings.Split(strings.Join(said, "\n"), "`") {
		if i%2 == 1 {
			commands = append(commands, part)
		}
	}
	equal(t, "commands", commands, []string{`belljar policy allow '/it'\''s/p.yaml' --host 'POST b.test:443'`, `belljar policy accept '/it'\''s/p.yaml'`})
}
