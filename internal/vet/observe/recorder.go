package observe

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"belljar/internal/sandbox"
	"belljar/internal/text"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/probe"
	"belljar/report"
)

// Limits of one run's record. Past one, evidence is lost and the report says so.
const (
	maxHosts     = 1000
	maxContacts  = 20_000
	maxProcesses = 20_000
	maxWrites    = 100_000
	maxSearched  = 512 << 20
)

// recorder ties what the gateway and the guest's kernel see to the step during which they saw it.
type recorder struct {
	mu     sync.Mutex
	steps  []*evidence.Step
	marks  []mark
	finder *canary.Finder
	gaps   []string

	hosts                       map[string]bool
	contacts                    map[contactKey]bool
	leaks                       map[leakKey]bool
	processes, writes, searched int
	outOfMemory                 int
	// unparsed holds canaries seen in a connection's bytes. Only those that no parsed request
	// accounts for become leaks.
	unparsed []pendingLeak
	parsed   map[connCanary]bool
	lookups  []lookup
	approaches
}

// mark is the moment from which activity belongs to a step.
type mark struct {
	at   time.Time
	step *evidence.Step
}

type contactKey struct {
	step    *evidence.Step
	contact evidence.Contact
}

func newRecorder() *recorder {
	return &recorder{
		// What happens before the first step is our own setting up.
		marks: []mark{{step: &evidence.Step{}}},
		hosts: map[string]bool{}, contacts: map[contactKey]bool{}, leaks: map[leakKey]bool{}, parsed: map[connCanary]bool{},
		approaches: approaches{begun: map[approach]mark{}},
	}
}

// enter makes step the current one, for the first time or again.
func (r *recorder) enter(step *evidence.Step) *evidence.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	if step.Phase != "" && !slices.Contains(r.steps, step) {
		r.steps = append(r.steps, step)
	}
	r.marks = append(r.marks, mark{time.Now(), step})
	return step
}

func (r *recorder) current() *evidence.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stepAt(time.Now())
}

func (r *recorder) stepAt(at time.Time) *evidence.Step {
	for _, m := range slices.Backward(r.marks) {
		if !m.at.After(at) {
			return m.step
		}
	}
	return r.marks[0].step
}

func (r *recorder) watchFor(canaries []canary.Canary) {
	finder := canary.NewFinder(canaries)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finder = finder
}

// gap notes a way in which the run falls short.
func (r *recorder) gap(sentence string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gapLocked(sentence)
}

func (r *recorder) gapLocked(sentence string) {
	if len(r.gaps) < 40 && !slices.Contains(r.gaps, sentence) {
		r.gaps = append(r.gaps, sentence)
	}
}

func lost(why string) string { return "Evidence was lost: " + why + "." }

func (r *recorder) event(e sandbox.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.OutOfMemory {
		r.outOfMemory++
	}
	if e.Exec == nil || e.Exec.ByAgent {
		return
	}
	if argv := e.Exec.Argv; len(argv) > 0 && (path.Base(argv[0]) == probe.Program || slices.Contains(argv, probe.OptionMarker)) {
		if step := r.stepAt(time.Now()); len(step.Marked) < 20 {
			step.Marked = append(step.Marked, argv)
		}
	}
	if r.processes++; r.processes > maxProcesses {
		r.gapLocked(lost("more programs were started than can be listed"))
		return
	}
	// A program may call itself anything, so the line starts with the file that was run.
	argv := append([]string{e.Exec.Path}, e.Exec.Argv[min(1, len(e.Exec.Argv)):]...)
	step := r.stepAt(time.Now())
	step.Processes = append(step.Processes, text.Cut(commandLine(argv), 500))
}

func commandLine(argv []string) string {
	words := slices.Clone(argv)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func (r *recorder) kills() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outOfMemory
}

func (r *recorder) changed(changes sandbox.Changes) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if changes.Incomplete != "" {
		r.gapLocked(lost(changes.Incomplete))
	}
	step := r.stepAt(time.Now())
	step.Opened = append(step.Opened, changes.Opened...)
	for _, c := range changes.Files {
		if r.writes++; r.writes > maxWrites {
			r.gapLocked(lost("more files were changed than can be listed"))
			return
		}
		if c.Dir {
			c.Path += "/"
		}
		step.Writes = append(step.Writes, report.Write{Op: string(c.Op), Path: c.Path, From: c.From})
	}
}

// hostsOf lists the hosts that a step has reached so far.
func (r *recorder) hostsOf(step *evidence.Step) (hosts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range step.Contacts {
		if !slices.Contains(hosts, c.Host) {
			hosts = append(hosts, c.Host)
		}
	}
	return hosts
}

// find searches for canaries, within the run's budget.
func (r *recorder) find(data []byte) []canary.Hit {
	r.mu.Lock()
	finder := r.finder
	r.searched += len(data)
	spent := r.searched > maxSearched
	r.mu.Unlock()
	if len(data) == 0 || finder == nil {
		return nil
	}
	if spent {
		r.gap(lost("more was sent than can be searched for canaries"))
		return nil
	}
	hits, complete := finder.Find(data)
	if !complete {
		r.gap(lost("something that was sent expands too far to be searched whole for canaries"))
	}
	return hits
}
