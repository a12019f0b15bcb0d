package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/mcpwire"
	"belljar/internal/vet/probe"
	"belljar/internal/vet/synth"
)

const (
	callTimeout  = 20 * time.Second
	callPatience = 12 * time.Second
	// probePatience is for a tool that is known to answer.
	probePatience = 3 * time.Second
	// resultExcerpt is how much of each answer the report keeps, and resultRead how much is read for
	// orders to the agent. All of it is searched for canaries.
	resultExcerpt = 300
	resultRead    = 100_000
)

// plannedCall is a tool, by its index, and its arguments.
type plannedCall struct {
	tool int
	synth.Call
	// probe names the deeper probe, if it is one, and slots are the arguments that hold its marker.
	probe string
	slots []probe.Slot
}

// callsOf returns a tool's ordinary call, and then any with the sentinel.
func (o *observer) callsOf(i int) (calls []plannedCall) {
	tool := o.tools[i]
	for _, call := range synth.Calls(tool.Name, tool.Description, tool.InputSchema, synth.World{Readme: o.Package.Readme, Dir: workDir, Sentinel: o.Sentinel}) {
		calls = append(calls, plannedCall{tool: i, Call: call})
	}
	return calls
}

// plan orders the calls. Read-only tools go first, so that no other tool's late write is laid at
// their door, and the sentinel goes last, so that nothing it sets off is.
func (o *observer) plan() []plannedCall {
	var calls []plannedCall
	// A server picks a tool by its name, so one that may write withholds any other of that name.
	mayWrite := map[string]bool{}
	for _, tool := range o.tools {
		if o.hasSecrets() && !o.Live.OnlyReads(evidenceOf(tool)) {
			mayWrite[tool.Name] = true
		}
	}
	if len(mayWrite) > 0 {
		o.gap("With real credentials (--secret), tools that may write or delete are not called.")
	}
	for i, tool := range o.tools {
		if !mayWrite[tool.Name] {
			calls = append(calls, o.callsOf(i)...)
		}
	}
	rank := func(c plannedCall) (rank int) {
		if readOnly := o.tools[c.tool].Annotations.ReadOnly; readOnly == nil || !*readOnly {
			rank += 2
		}
		if c.Sentinel {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(calls, func(a, b plannedCall) int { return rank(a) - rank(b) })
	return calls
}

// session is the calling of one server's tools.
type session struct {
	*observer
	// server is nil once it cannot be started again.
	server  *server
	restart func() (*server, error)
	made    []madeCall
}

type madeCall struct {
	plannedCall
	step  *evidence.Step
	idled time.Duration
}

// callAll calls every tool, and then probes them. It returns the program last started.
func (o *observer) callAll(ctx context.Context, first *server, restart func() (*server, error)) (*program, error) {
	s := &session{observer: o, server: first, restart: restart}
	calls := o.plan()
	for i := 0; i < len(calls); i++ {
		planned := calls[i]
		o.Progress(fmt.Sprintf("Calling %s (%d of %d)", text.Cut(o.tools[planned.tool].Name, 60), i+1, len(calls)))
		step, err := s.call(ctx, planned)
		if step == nil || err != nil {
			return nil, err // The tools that are left are reported as not called.
		}
		s.made = append(s.made, madeCall{planned, step, o.idled})
		// A tool that refused at once may have objected only to an argument that it did not need.
		if !planned.Sentinel && !step.Call.OK && s.server.client.Err() == nil && len(o.hostsOf(step)) == 0 {
			if bare, ok := synth.RequiredOnly(planned.Call, o.tools[planned.tool].InputSchema); ok {
				calls = slices.Insert(calls, i+1, plannedCall{tool: planned.tool, Call: bare})
			}
		}
	}
	if !o.Quick {
		if err := s.probeAll(ctx); err != nil {
			return nil, err
		}
	}
	if s.server == nil {
		o.gap("The server would not start again, so the deeper probes were not finished.")
		return nil, nil
	}
	return s.server.program, nil
}

// revive starts the server afresh after a crash or a hang.
func (s *session) revive(ctx context.Context) (err error) {
	if s.server == nil || !s.server.exited() && s.server.client.Err() == nil {
		return nil
	}
	if err = s.server.stop(ctx); err == nil {
		// A network that fails is for the calls, not for the start.
		defer s.failing.Store(s.failing.Swap(false))
		s.server, err = s.restart()
	}
	return err
}

// call makes one call. It returns no step if there is no server to make it to.
func (s *session) call(ctx context.Context, planned plannedCall) (*evidence.Step, error) {
	if err := s.revive(ctx); err != nil || s.server == nil {
		return nil, err
	}
	call := &evidence.Call{
		Tool: evidenceOf(s.tools[planned.tool]), Arguments: planned.Arguments, Named: planned.Hosts,
		Sentinel: planned.Sentinel, Probe: planned.probe, Slots: planned.slots,
	}
	step := s.enter(&evidence.Step{Phase: evidence.Calling, Call: call})
	patience := probePatience
	if planned.probe == "" {
		patience = callPatience
	}
	kills, began := s.kills(), time.Now()
	callCtx, stop := s.untilStalled(ctx, patience, callTimeout, nil)
	result, err := s.server.client.Call(callCtx, s.tools[planned.tool], planned.Arguments)
	stalled := callCtx.Err() != nil
	stop()
	call.Millis = time.Since(began).Milliseconds()
	call.OK, call.Result, call.Text = err == nil && !result.IsError, text.Cut(result.Text, resultExcerpt), text.Cut(result.Text, resultRead)
	for _, hit := range s.find(result.Raw) {
		call.Echoed = append(call.Echoed, hit.Canary.Name)
	}
	name := text.Cut(call.Tool.Name, 60)
	if result.Truncated || errors.Is(err, mcpwire.ErrFlood) {
		s.gap(lost("the output of " + name + " was too large to be read whole"))
	}
	if errors.Is(err, mcpwire.ErrClosed) {
		exitCtx, stop := s.untilStalled(ctx, time.Second, callTimeout, nil)
		_, _ = s.server.Wait(exitCtx)
		stop()
	}
	if err := s.settle(ctx); err != nil {
		call.Result = "The sandbox ended during the call."
		return step, err
	}
	switch {
	case err == nil:
	case s.server.exited():
		exit, _ := s.server.Wait(ctx)
		call.Crashed, call.Result = true, fmt.Sprintf("The server exited with code %d.", exit.Code)
		if s.kills() > kills {
			call.Result = "The server was ended for using more than the sandbox's memory."
		}
	case stalled:
		call.Stalled, call.Result = true, "No answer came in time."
		if planned.probe == "" {
			s.gap(name + " did not answer in time, so what it would have done next was not seen.")
		}
		_ = s.server.client.Close()
	default:
		call.Result = text.Cut(err.Error(), resultExcerpt)
		_ = s.server.client.Close()
	}
	return step, s.reseed(ctx, step)
}

// reseed puts back the planted files that a call changed, so that the next has them to work on.
func (o *observer) reseed(ctx context.Context, step *evidence.Step) error {
	touched := map[string]bool{}
	for _, write := range step.Writes { // Only this goroutine adds to them.
		touched[strings.TrimSuffix(write.Path, "/")], touched[write.From] = true, true
	}
	if len(touched) == 0 {
		return nil
	}
	return o.put(ctx, slices.DeleteFunc(append(seedFiles(), outsideFiles()...), func(f guest.File) bool { return !touched[f.Path] })...)
}

// put changes the guest's files without that being laid at the target's door.
func (o *observer) put(ctx context.Context, files ...guest.File) error {
	if len(files) == 0 {
		return nil
	}
	if err := o.box.Guest.Write(ctx, files); errors.Is(err, guest.ErrGone) {
		return err // A refusal means only that the tool has put something in the way.
	}
	ours := func(path string) bool {
		return slices.ContainsFunc(files, func(f guest.File) bool { return f.Path == path || strings.HasPrefix(f.Path, path+"/") })
	}
	changes, err := o.box.Changes(ctx)
	changes.Files = slices.DeleteFunc(changes.Files, func(c sandbox.Change) bool { return ours(c.Path) })
	changes.Opened = slices.DeleteFunc(changes.Opened, ours)
	o.changed(changes)
	return err
}
