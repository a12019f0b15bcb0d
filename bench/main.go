// Command bench measures belljar against a baseline taken in the same run. `make bench` runs it.
//
// Its baselines install and run a few well-known packages unprotected, on this machine.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// pair is one thing done by belljar and by its baseline.
type pair struct {
	name, baseline string
	// target is the highest ratio that we aim for.
	target       float64
	rounds       int
	ours, theirs func() (time.Duration, error)
}

// bench holds what all measurements share.
type bench struct{ belljar, dir string }

func main() {
	only := flag.String("only", "", "measure only what matches this pattern")
	flag.Parse()
	if err := measureAll(regexp.MustCompile(*only)); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureAll(only *regexp.Regexp) error {
	belljar, err := filepath.Abs("bin/belljar")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := bench{belljar, dir}
	fmt.Printf("%-58s %10s %10s %6s %7s  %s\n", "median", "belljar", "baseline", "ratio", "target", "baseline is")
	for _, p := range slices.Concat(b.runPairs(), b.vetPairs()) {
		if only.MatchString(p.name) {
			if err := p.measure(); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

// measure takes turns, so that a change in the machine's load falls on both sides.
func (p pair) measure() error {
	var samples [2][]time.Duration
	for range p.rounds {
		for side, once := range []func() (time.Duration, error){p.ours, p.theirs} {
			took, err := once()
			if err != nil {
				return err
			}
			samples[side] = append(samples[side], took)
		}
	}
	ours, theirs := median(samples[0]), median(samples[1])
	ratio, mark := float64(ours)/float64(theirs), ""
	if ratio > p.target {
		mark = "  MISSED"
	}
	fmt.Printf("%-58s %10s %10s %6.2f %7.2f  %s%s\n", p.name,
		ours.Round(time.Millisecond), theirs.Round(time.Millisecond), ratio, p.target, p.baseline, mark)
	return nil
}

func median[T cmp.Ordered](samples []T) T { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// command is run with our environment and more, and with stand-ins for the internal addresses.
func command(env []string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{"BELLJAR_SENTINEL=10.211.0.254", "BELLJAR_METADATA=10.211.0.253"}, env)
	return cmd
}

// timed runs a command to its end, and returns what it printed.
func timed(cmd *exec.Cmd) (time.Duration, []byte, error) {
	log, err := os.CreateTemp("", "bench-log")
	if err != nil {
		return 0, nil, err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	cmd.Stderr = log
	began := time.Now()
	out, err := cmd.Output()
	took := time.Since(began)
	if err != nil {
		complaint, _ := os.ReadFile(log.Name())
		err = fmt.Errorf("%s: %w\n%s", cmd, err, complaint)
	}
	return took, out, err
}
