package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSecrets(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	write := func(value string) { must(t, os.WriteFile(filepath.Join(home, "key"), []byte(value), 0o600)) }
	hosts := []string{"a.test"}
	p := &Policy{Hosts: []Host{host("a.test")}, Credentials: []Credential{
		{Name: "FILED", Hosts: hosts, File: "~/key"}, {Name: "KEY", Hosts: hosts}, {Name: "HOSTLESS"}, {Name: "UNSET", Hosts: hosts}, {Name: "OPEN", Hosts: hosts, Exposed: true},
	}}
	s := NewSecrets(func(name string) (string, bool) {
		if name == "UNSET" {
			return "", false
		}
		return "real-" + name, true
	})
	if _, _, err := s.Resolve(p); err == nil || !strings.Contains(err.Error(), "FILED") {
		t.Errorf("with no file: %v", err)
	}
	write("\uFEFFreal-one\r\n")
	e, env, err := s.Resolve(p)
	must(t, err)
	if len(e.Rules) != 1 || len(e.Credentials) != 2 || e.Credentials[0].Value != "real-one" || e.Credentials[1].Value != "real-KEY" {
		t.Fatalf("got %v", e)
	}
	if len(env) != 4 || env[0] != "FILED="+e.Credentials[0].Placeholder || env[3] != "OPEN=real-OPEN" || strings.Contains(fmt.Sprint(env[:3]), "real-") {
		t.Errorf("got %q", env)
	}
	write("real-two")
	if e, again, err := s.Resolve(p); err != nil || !slices.Equal(env, again) || e.Credentials[0].Value != "real-two" {
		t.Errorf("rotated: %q, %v", again, err)
	}
	write("")
	if e, _, err := s.Resolve(p); err != nil || len(e.Credentials) != 1 {
		t.Errorf("emptied: %v, %v", e, err)
	}
	write("real-one\nreal-two")
	if _, _, err := s.Resolve(p); err == nil || strings.Contains(err.Error(), "real-") {
		t.Errorf("with two lines: %v", err)
	}
}

func TestWatch(t *testing.T) {
	dir := t.TempDir()
	file, key := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "key")
	write := func(path, content string) { must(t, os.WriteFile(path, []byte(content), 0o600)) }
	synctest.Test(t, func(t *testing.T) {
		write(file, "release: a")
		told := make(chan string, 100)
		go Watch(t.Context(), file, &Policy{Release: "a"}, func(p *Policy, err error) {
			if err != nil {
				p = &Policy{Release: "error"}
			}
			told <- p.Release
		})
		expect := func(when string, want ...string) {
			time.Sleep(time.Minute + pollEvery/2) // The bubble's clock.
			var got []string
			for len(told) > 0 {
				got = append(got, <-told)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: told %q, want %q", when, got, want)
			}
		}
		expect("at rest")
		for _, part := range []string{"", "rel", "release: ha", "release: half"} {
			write(file, part)
			time.Sleep(pollEvery)
		}
		expect("written slowly", "half")
		write(file+"~", "release: swap")
		must(t, os.Rename(file+"~", file))
		expect("renamed over", "swap")
		write(file, "releas: x")
		expect("broken", "error")
		must(t, os.Remove(file))
		expect("removed", "error")
		write(file, "release: b\ncredentials: {A: {file: "+key+"}}")
		expect("back", "b")
		write(key, "one")
		expect("with a new value", "b")
	})
}
