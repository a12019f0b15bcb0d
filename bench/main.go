// Command bench measures belljar against a baseline taken in the same run. `make bench` runs it.
//
// Its baselines install and run a few well-known packages unprotected, on this machine.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"belljar/internal/sandbox/gvisor"
)

// size is an amount of memory, in bytes.
type size int64

// amount is what a row of the table measures.
type amount interface{ time.Duration | size }

// comparison is one thing done by belljar and by its baseline.
type comparison[T amount] struct {
	name, baseline string
	// target is the highest ratio that we aim for, or 0 for none.
	target       float64
	rounds       int
	ours, theirs func() (T, error)
	// tail shows the 99th percentile too.
	tail bool
}

// pair compares times.
type pair = comparison[time.Duration]

// bench holds what all measurements share.
type bench struct {
	belljar, dir string
	// stock builds runsc once, and returns its folder.
	stock func() (string, error)
}

func main() {
	// The egress rows start sandboxes from this process, and those run its binary again.
	if role := gvisor.Role(); role != nil {
		if err := role(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	only := flag.String("only", "", "measure only what matches this pattern")
	flaws := flag.Bool("flaws", false, "in place of timing anything, try the probes on published flaws")
	flag.Parse()
	if err := measureAll(regexp.MustCompile(*only), *flaws); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureAll(only *regexp.Regexp, flaws bool) error {
	belljar, err := filepath.Abs("bin/belljar")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := bench{belljar: belljar, dir: dir}
	b.stock = sync.OnceValues(b.buildRunsc)
	if flaws {
		b.tryFlaws()
		return nil
	}
	if inClusterRun() {
		return b.clusterCost(only)
	}
	fmt.Printf("%-60s %10s %10s %6s %7s  %s\n", "median", "belljar", "baseline", "ratio", "target", "baseline is")
	// These come before any download, which would fix the roots that this process trusts.
	if err := b.egressCost(only); err != nil {
		return err
	}
	if err := measureEach(only, slices.Concat(b.runPairs(), b.guardPairs(), b.vetPairs(), b.auditPairs())); err != nil {
		return err
	}
	return errors.Join(measureEach(only, b.auditSizes()), b.quickCost(only), b.probeCost(only), b.serverCost(only), b.microvmCost(only), b.searchCost(only), b.clusterCost(only))
}

func measureEach[T amount](only *regexp.Regexp, rows []comparison[T]) error {
	for _, p := range rows {
		if only.MatchString(p.name) {
			if err := p.measure(); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

// measure takes turns, so that a change in the machine's load falls on both sides.
func (p comparison[T]) measure() error {
	var samples [2][]T
	for range p.rounds {
		for side, once := range []func() (T, error){p.ours, p.theirs} {
			sample, err := once()
			if err != nil {
				return err
			}
			samples[side] = append(samples[side], sample)
		}
	}
	printRow(p.name, median(samples[0]), median(samples[1]), p.target, p.baseline)
	if p.tail {
		printRow(fmt.Sprintf("  p99 of %d", p.rounds), p99(samples[0]), p99(samples[1]), 0, "")
	}
	return nil
}

func printRow[T amount](name string, ours, theirs T, target float64, baseline string) {
	ratio, aim := float64(ours)/float64(theirs), ""
	if target > 0 {
		if aim = fmt.Sprintf("%.2f", target); ratio > target {
			baseline += "  MISSED"
		}
	}
	fmt.Printf("%-60s %10s %10s %6.2f %7s  %s\n", name, rounded(ours), rounded(theirs), ratio, aim, baseline)
}

func p99[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)*99+99)/100-1]
}

// clocked times one call.
func clocked(call func() error) (time.Duration, error) {
	began := time.Now()
	err := call()
	return time.Since(began), err
}

func rounded[T amount](n T) string {
	if took, ok := any(n).(time.Duration); ok {
		unit := time.Millisecond
		for took < 100*unit && unit > 1 {
			unit /= 10
		}
		return took.Round(unit).String()
	}
	return fmt.Sprintf("%.1fMiB", float64(n)/(1<<20))
}

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// command is run with our environment and more, with stand-ins for the internal addresses, and
// with no look-up of known vulnerabilities, which no baseline makes.
func command(env []string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{"BELLJAR_SENTINEL=10.211.0.254", "BELLJAR_METADATA=10.211.0.253", "BELLJAR_OSV=off"}, env)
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
