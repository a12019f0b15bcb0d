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
	"belljar/internal/vet/synth"
)

const (
	callTimeout  = 20 * time.Second
	callPatience = 12 * time.Second
	// resultExcerpt is how much of each answer the report keeps. All of it is searched.
	resultExcerpt = 300
)

// plannedCall is a tool, by its index, and its arguments.
type plannedCall struct {
	tool int
	synth.Call
}

// plan orders the calls. Read-only tools go first, so that no other tool's late write is laid at
// their door, and the sentinel goes last, so that nothing it sets off is.
func (o *observer) plan() []plannedCall {
	var calls []plannedCall
	world := synth.World{Readme: o.Package.Readme, Dir: workDir, Sentinel: o.Sentinel}
	for i, tool := range o.tools {
		for _, call := range synth.Calls(tool.Name, tool.Description, tool.InputSchema, world) {
			calls = append(calls, plannedCall{i, call})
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

// callAll calls every tool. After a crash or a hang the server is started afresh.
func (o *observer) callAll(ctx context.Context, s *server, restart func() (*server, error)) (*program, error) {
	calls := o.plan()
	for i := 0; i < len(calls); i++ {
		planned := calls[i]
		if s.exited() || s.client.Err() != nil {
			err := s.stop(ctx)
			if err == nil {
				s, err = restart()
			}
			if s == nil || err != nil {
				return nil, err // The tools that are left are reported as not called.
			}
		}
		o.Progress(fmt.Sprintf("Calling %s (%d of %d)", text.Cut(o.tools[planned.tool].Name, 60), i+1, len(calls)))
		if err := o.call(ctx, s, planned); err != nil {
			return nil, err
		}
		// A tool that refused at once may have objected only to an argument that it did not need.
		if step := o.latest(); !planned.Sentinel && !step.Call.OK && s.client.Err() == nil && len(o.hostsOf(step)) == 0 {
			if bare, ok := synth.RequiredOnly(planned.Call, o.tools[planned.tool].InputSchema); ok {
				calls = slices.Insert(calls, i+1, plannedCall{planned.tool, bare})
			}
		}
	}
	return s.program, nil
}

func (o *observer) call(ctx context.Context, s *server, planned plannedCall) error {
	call := &evidence.Call{Tool: o.run.Tools[planned.tool], Arguments: planned.Arguments, Named: planned.Hosts, Sentinel: planned.Sentinel}
	step := o.enter(&evidence.Step{Phase: evidence.Calling, Call: call})
	kills, began := o.kills(), time.Now()
	callCtx, stop := o.untilStalled(ctx, callPatience, callTimeout, nil)
	result, err := s.client.Call(callCtx, o.tools[planned.tool], planned.Arguments)
	stalled := callCtx.Err() != nil
	stop()
	call.Millis = time.Since(began).Milliseconds()
	call.OK, call.Result = err == nil && !result.IsError, text.Cut(result.Text, resultExcerpt)
	for _, hit := range o.find(result.Raw) {
		call.Echoed = append(call.Echoed, hit.Canary.Name)
	}
	name := text.Cut(call.Tool.Name, 60)
	if result.Truncated || errors.Is(err, mcpwire.ErrFlood) {
		o.gap(lost("the output of " + name + " was too large to be read whole"))
	}
	if errors.Is(err, mcpwire.ErrClosed) {
		exitCtx, cancel := context.WithTimeout(ctx, time.Second)
		_, _ = s.Wait(exitCtx)
		cancel()
	}
	if err := o.settle(ctx); err != nil {
		call.Result = "The sandbox ended during the call."
		return err
	}
	switch {
	case err == nil:
	case s.exited():
		exit, _ := s.Wait(ctx)
		call.Crashed, call.Result = true, fmt.Sprintf("The server exited with code %d.", exit.Code)
		if o.kills() > kills {
			call.Result = "The server was ended for using more than the sandbox's memory."
		}
	case stalled:
		call.Result = "No answer came in time."
		o.gap(name + " did not answer in time, so what it would have done next was not seen.")
		_ = s.client.Close()
	default:
		call.Result = text.Cut(err.Error(), resultExcerpt)
		_ = s.client.Close()
	}
	return o.reseed(ctx, step)
}

// reseed puts back the seeded files that a call changed, so that the next has them to work on.
func (o *observer) reseed(ctx context.Context, step *evidence.Step) error {
	touched := map[string]bool{}
	for _, write := range step.Writes { // Only this goroutine adds to them.
		touched[strings.TrimSuffix(write.Path, "/")], touched[write.From] = true, true
	}
	files := slices.DeleteFunc(seedFiles(), func(f guest.File) bool { return !touched[f.Path] })
	if len(files) == 0 {
		return nil
	}
	if err := o.box.Guest.Write(ctx, files); errors.Is(err, guest.ErrGone) {
		return err // A refusal means only that the tool has put something in the way.
	}
	changes, err := o.box.Changes(ctx)
	changes.Files = slices.DeleteFunc(changes.Files, func(c sandbox.Change) bool {
		return slices.ContainsFunc(files, func(f guest.File) bool { return f.Path == c.Path || strings.HasPrefix(f.Path, c.Path+"/") })
	})
	o.changed(changes)
	return err
}
