// Package launch works out how to start a server, from what it says when it will not. It is pure.
package launch

import (
	"maps"
	"slices"
	"strings"

	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/source"
)

// maxAttempts bounds a search.
const maxAttempts = 10

// Attempt is one way to start a server.
type Attempt struct {
	// Command is an index into the package's commands.
	Command int
	Args    []string
	// Env holds settings. Secrets maps each variable that needs a canary to the prefix that the
	// server demands of it, if any. An argument refers to a canary as SecretRef(name).
	Env, Secrets map[string]string
	// Modern opens with server/discover in place of initialize.
	Modern bool

	// guess marks arguments that nothing asked for, so that a complaint about them says nothing.
	guess bool
}

// Failure is how an attempt ended.
type Failure struct {
	Output string
	// Exited is false for a server that ran on without answering.
	Exited      bool
	Code        int
	OutOfMemory bool
	// Hosts are those that it tried to reach.
	Hosts []string
	// Listening says that it opened a port, on which it did not speak MCP.
	Listening bool
}

// Search is the attempts made so far.
type Search struct {
	// Commands is how many the package has.
	Commands int
	Examples []source.Launch
	// Given are the user's arguments. With any, no others are tried.
	Given []string
	// Settings and Secrets are the variables of the user's configuration.
	Settings map[string]string
	Secrets  []string
	// Dir is the guest folder that stands in for the folders that arguments name.
	Dir string

	tried          []Attempt
	reason, detail string
}

// First is the plainest attempt.
func (s *Search) First() Attempt {
	a := Attempt{Env: map[string]string{}, Secrets: map[string]string{}}
	for _, name := range s.Secrets {
		a.Secrets[name] = ""
	}
	for name, value := range s.Settings {
		s.supply(&a, name, value)
	}
	a.Args = s.arguments(s.Given, a.Secrets)
	s.tried = []Attempt{a}
	return a
}

// Next takes how the last attempt failed, and returns another while there is hope.
func (s *Search) Next(f Failure) (Attempt, bool) {
	f.Output = plain(f.Output)
	last := s.tried[len(s.tried)-1]
	reason, detail := Diagnose(f)
	if s.reason == "" || progress(reason) >= progress(s.reason) && (!last.guess || reason != evidence.NeedsArguments) &&
		(reason != s.reason || len(last.Args) == 0) {
		s.reason, s.detail = reason, detail
	}
	if len(s.tried) == maxAttempts || f.OutOfMemory {
		return Attempt{}, false
	}
	for _, a := range s.candidates(last, f, reason) {
		if !slices.ContainsFunc(s.tried, a.equal) {
			s.tried = append(s.tried, a)
			return a, true
		}
	}
	return Attempt{}, false
}

// Verdict is why the server did not start, going by the attempt that got furthest.
func (s *Search) Verdict() (reason, detail string) { return s.reason, s.detail }

// progress orders reasons by how much they tell.
func progress(reason string) int {
	return slices.Index([]string{
		evidence.Crashed, evidence.Timeout, evidence.NeedsArguments, evidence.NeedsCredentials,
		evidence.NeedsNetwork, evidence.MissingBinary, evidence.ResourceLimit,
	}, reason)
}

func (a Attempt) equal(b Attempt) bool {
	return a.Command == b.Command && a.Modern == b.Modern && slices.Equal(a.Args, b.Args) &&
		maps.Equal(a.Env, b.Env) && maps.Equal(a.Secrets, b.Secrets)
}

// with returns a copy that keeps what has been learned about variables.
func (a Attempt) with(change func(*Attempt)) Attempt {
	a.Env, a.Secrets, a.Modern = maps.Clone(a.Env), maps.Clone(a.Secrets), false
	change(&a)
	return a
}

// candidates lists what to try after last, most promising first.
func (s *Search) candidates(last Attempt, f Failure, reason string) []Attempt {
	list := []Attempt{last.with(func(a *Attempt) { s.supplyVariables(a, f.Output) })}
	// What is left cannot be mended from the command line.
	stuck := reason == evidence.MissingBinary || reason == evidence.NeedsNetwork
	withArgs := func(guess bool, args ...string) {
		if len(s.Given) == 0 && !stuck {
			list = append(list, last.with(func(a *Attempt) { a.Args, a.guess = s.arguments(args, a.Secrets), guess }))
		}
	}
	if f.Listening || mentions(f.Output, "--stdio") {
		withArgs(true, "--stdio")
	}
	for _, example := range s.Examples[:min(len(s.Examples), 4)] {
		if len(s.Given) > 0 {
			example.Args = s.Given
		}
		list = append(list, last.with(func(a *Attempt) {
			a.Args, a.guess = s.arguments(example.Args, a.Secrets), len(example.Args) > 0
			for name, value := range example.Env {
				s.supply(a, name, value)
			}
		}))
		if stuck {
			break
		}
	}
	if asked := s.askedArguments(f.Output); len(asked) > 0 && !slices.Contains(last.Args, asked[0]) {
		withArgs(false, slices.Concat(last.Args, asked)...)
		withArgs(false, asked...)
	}
	for _, args := range suggestedArguments(f.Output) {
		withArgs(true, args...)
	}
	if stuck {
		return list
	}
	first := s.tried[0]
	if reason == evidence.Timeout || reason == evidence.Crashed {
		list = append(list, last.with(func(a *Attempt) { a.Args, a.guess, a.Modern = first.Args, false, true }))
	}
	if reason == evidence.Timeout {
		withArgs(true, "--stdio")
	}
	if last.Command+1 < min(s.Commands, 3) {
		list = append(list, last.with(func(a *Attempt) { a.Command, a.Args, a.guess = a.Command+1, first.Args, true }))
	}
	return list
}

// supplyVariables gives a value to each variable that the output asks for.
func (s *Search) supplyVariables(a *Attempt, output string) {
	for _, name := range askedVariables(output) {
		example := ""
		for _, launch := range slices.Backward(s.Examples) {
			if value, ok := launch.Env[name]; ok {
				example = value
			}
		}
		s.supply(a, name, example)
	}
	if prefix, line := demandedPrefix(output); prefix != "" {
		named := slices.DeleteFunc(slices.Collect(maps.Keys(a.Secrets)), func(name string) bool { return !strings.Contains(line, name) })
		for name := range a.Secrets {
			if slices.Contains(named, name) || len(named) == 0 {
				a.Secrets[name] = prefix
			}
		}
		if len(named) == 0 {
			a.Secrets[OwnSecrets] = prefix
		}
	}
}

// OwnSecrets, as a name in Attempt.Secrets, stands for every secret that the source reads and that
// has no issuer.
const OwnSecrets = "*"

func (s *Search) supply(a *Attempt, name, example string) {
	if canary.IsCredential(name) {
		a.Secrets[name] += ""
	} else if _, set := a.Env[name]; !set && !IsSystemVariable(name) {
		a.Env[name] = s.setting(name, example)
	}
}
