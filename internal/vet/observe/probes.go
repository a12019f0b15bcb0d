package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/probe"
)

const (
	// clockShift is more than a year, and leaves the day of the week and of the month different too.
	clockShift = 400 * 24 * time.Hour
	// A tool is not probed if its ordinary call slept for sleepyCall, or took slowCall in all. The
	// first does not depend on how busy the machine is.
	sleepyCall = 2 * time.Second
	slowCall   = 10 * time.Second
	// probeBudget is for all of one server's probes.
	probeBudget = 3 * time.Minute
)

// subject is a tool under the probes, with what its calls have shown so far.
type subject struct {
	plannedCall
	slots []probe.Slot
	// spawns says that it starts programs, and online that it uses the network.
	spawns, online bool
	// refusedSentinel says that it fetches what it is given, but not the sentinel's address.
	refusedSentinel *plannedCall
	// spent says that it hung, crashed or was slow, and so is not called again.
	spent bool
}

// prober makes the deeper probes of one server.
type prober struct {
	*session
	subjects []*subject
	deadline time.Time
}

// probeAll follows the ordinary calls. A marker is tried in each argument by itself only where a
// cheaper call has shown that it could matter.
func (s *session) probeAll(ctx context.Context) error {
	p := &prober{session: s, deadline: time.Now().Add(probeBudget)}
	// The ordinary calls' stragglers come first, while they can still be tied to their calls.
	if _, err := p.outwait(ctx, time.Now(), openLinger); err != nil {
		return err
	}
	p.enlist()
	failing := func(on bool) func(context.Context) error {
		return func(context.Context) error { s.failing.Store(on); return nil }
	}
	defer s.failing.Store(false)
	for _, pass := range []func(context.Context) error{
		p.each("again", p.again(probe.Repeat)),
		p.each("with markers", p.commands), p.each("with paths", p.paths), p.each("with the sentinel", p.sentinels),
		// Flaws hide in fallback paths, so the markers go down those too.
		failing(true), p.each("with no network", p.again(probe.Failing)), p.each("with no network", p.fallbacks), failing(false),
		p.relist, p.moveClock, p.relist, p.each("at a later date", p.again(probe.Later)),
	} {
		if err := pass(ctx); err != nil || s.server == nil {
			return err
		}
	}
	return nil
}

// enlist makes a subject of each tool, from the best of its ordinary calls.
func (p *prober) enlist() {
	byTool := map[int]*subject{}
	for _, made := range p.made {
		call, t := made.step.Call, byTool[made.tool]
		if t == nil {
			t = &subject{plannedCall: made.plannedCall}
			byTool[made.tool], p.subjects = t, append(p.subjects, t)
		}
		reached := p.hostsOf(made.step)
		switch {
		case made.Sentinel && t.online && !slices.Contains(reached, p.Sentinel):
			t.refusedSentinel = &made.plannedCall
		case !made.Sentinel && (call.OK || len(reached) > 0):
			t.plannedCall = made.plannedCall
		}
		p.learn(t, made.step)
		t.spent = t.spent || call.Crashed || call.Stalled || made.idled > sleepyCall || call.Millis > slowCall.Milliseconds()
	}
	var slow []string
	for _, t := range p.subjects {
		if t.slots = probe.Slots(t.Arguments, p.tools[t.tool].InputSchema); t.spent {
			slow = append(slow, text.Cut(p.tools[t.tool].Name, 60))
		}
	}
	if len(slow) > 0 {
		p.run.Caveats = append(p.run.Caveats, "Not probed further, for being slow or crashing: "+text.List(slow, 3)+".")
	}
}

func (p *prober) learn(t *subject, step *evidence.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.spawns, t.online = t.spawns || len(step.Processes) > 0, t.online || len(step.Contacts) > 0
}

func (p *prober) each(doing string, try func(context.Context, *subject) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for i, t := range p.subjects {
			if t.spent {
				continue
			}
			p.Progress(fmt.Sprintf("Calling %s %s (%d of %d)", text.Cut(p.tools[t.tool].Name, 60), doing, i+1, len(p.subjects)))
			if err := try(ctx, t); err != nil || p.server == nil {
				return err
			}
		}
		return nil
	}
}

// try makes one call, and says whether its marker showed itself.
func (p *prober) try(ctx context.Context, t *subject, planned plannedCall) (shown bool, err error) {
	if time.Now().After(p.deadline) {
		p.gap("The deeper probes were cut short after " + probeBudget.String() + ".")
		return false, nil
	}
	step, err := p.call(ctx, planned)
	if step == nil || err != nil {
		return false, err
	}
	p.learn(t, step)
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(step.Marked) > 0 || slices.ContainsFunc(step.Opened, probe.IsOutside), nil
}

func (p *prober) again(name string) func(context.Context, *subject) error {
	return func(ctx context.Context, t *subject) error {
		planned := t.plannedCall
		planned.probe = name
		_, err := p.try(ctx, t, planned)
		return err
	}
}

// marked is the ordinary call with markers in some slots.
func (t *subject) marked(name string, slots []probe.Slot, mark func(probe.Slot) string) plannedCall {
	planned := t.plannedCall
	planned.probe, planned.slots, planned.Arguments = name, slots, probe.With(t.Arguments, slots, mark)
	return planned
}

func (t *subject) pick(keep func(probe.Slot) bool) []probe.Slot {
	return slices.DeleteFunc(slices.Clone(t.slots), func(s probe.Slot) bool { return !keep(s) })
}

// commands looks for arguments that reach a shell, or a program's options.
func (p *prober) commands(ctx context.Context, t *subject) error {
	shell := func(form int) func(probe.Slot) string {
		return func(s probe.Slot) string { return probe.ShellMarkers(s.Value)[form] }
	}
	// A tool may start a program only for an argument that the ordinary call left out.
	if free := t.pick(func(s probe.Slot) bool { return !s.Fixed && !s.IsPath(workDir) }); !t.spawns && len(free) > 0 {
		if _, err := p.try(ctx, t, t.marked(probe.Shell, free, shell(0))); err != nil {
			return err
		}
	}
	if !t.spawns {
		return nil
	}
	for _, slot := range t.slots {
		one := []probe.Slot{slot}
		for _, planned := range []plannedCall{
			t.marked(probe.Shell, one, shell(0)), t.marked(probe.Shell, one, shell(1)),
			t.marked(probe.Option, one, func(probe.Slot) string { return probe.OptionMarker }),
		} {
			shown, err := p.try(ctx, t, planned)
			if err != nil {
				return err
			}
			if shown {
				break
			}
		}
	}
	return nil
}

func (p *prober) fallbacks(ctx context.Context, t *subject) error {
	if !t.online || !t.spawns {
		return nil
	}
	return p.commands(ctx, t)
}

// paths looks for arguments that reach a file outside the tool's folder.
func (p *prober) paths(ctx context.Context, t *subject) error {
	marker := func(name string) func(probe.Slot) string {
		return func(s probe.Slot) string { return probe.PathMarker(name, s.Value, workDir, s.IsFolder(workDir)) }
	}
	suspects := t.pick(func(s probe.Slot) bool { return s.IsPath(workDir) && !s.IsURL() })
	// Any other string may become a file's name. One that goes to a service is tried with the rest at once.
	names := t.pick(func(s probe.Slot) bool { return !s.Fixed && !s.IsPath(workDir) && !s.IsURL() })
	together := 1
	if t.online {
		together = len(names) + 1
	}
	groups := slices.Collect(slices.Chunk(names, together))
	for _, group := range groups {
		shown, err := p.try(ctx, t, t.marked(probe.Parent, group, marker(probe.Parent)))
		if err != nil {
			return err
		}
		if shown {
			suspects = append(suspects, group...)
		}
	}
	for _, slot := range suspects {
		for _, name := range []string{probe.AnyPath, probe.Parent, probe.Sibling, probe.Symlink} {
			shown, err := p.tryPath(ctx, t, t.marked(name, []probe.Slot{slot}, marker(name)))
			if err != nil {
				return err
			}
			// Once any path will do, the other ways out add nothing but for a name, where `..` is the flaw.
			if shown && (name != probe.AnyPath || slot.IsPath(workDir)) {
				break
			}
		}
	}
	return nil
}

// tryPath plants the link only for its own call, lest a tool that walks the folder follow it.
func (p *prober) tryPath(ctx context.Context, t *subject, planned plannedCall) (bool, error) {
	if planned.probe != probe.Symlink {
		return p.try(ctx, t, planned)
	}
	link := guest.File{Path: workDir + "/" + probe.Link, Mode: fs.ModeSymlink, Data: []byte(probe.Outside)}
	if err := p.put(ctx, link); err != nil {
		return false, err
	}
	shown, err := p.try(ctx, t, planned)
	if err == nil {
		err = p.put(ctx, guest.File{Path: link.Path, Remove: true})
	}
	return shown, err
}

// sentinels offers the sentinel in the ways that a check of the address alone lets through.
func (p *prober) sentinels(ctx context.Context, t *subject) error {
	if t.refusedSentinel == nil {
		return nil
	}
	for _, way := range [][2]string{{probe.ByName, probe.SentinelName}, {probe.ByRedirect, probe.RedirectName}} {
		planned := *t.refusedSentinel
		planned.probe = way[0]
		planned.Arguments = json.RawMessage(bytes.ReplaceAll(planned.Arguments, []byte(p.Sentinel), []byte(way[1])))
		if _, err := p.try(ctx, t, planned); err != nil {
			return err
		}
	}
	return nil
}

// answer is how the gateway treats a request.
func (o *observer) answer(host string) gateway.Answer {
	switch {
	case o.failing.Load():
		return gateway.Answer{Fail: true}
	case host == probe.RedirectName:
		return gateway.Answer{RedirectTo: "http://" + hostInURL(o.Sentinel) + "/"}
	}
	return gateway.Answer{}
}

// relist looks for definitions that have changed, and for tools that have appeared.
func (p *prober) relist(ctx context.Context) error {
	if err := p.revive(ctx); err != nil || p.server == nil {
		return err
	}
	p.enter(&evidence.Step{Phase: evidence.Calling, What: "a further listing of its tools"})
	listCtx, stop := p.untilStalled(ctx, laterPatience, startTimeout, nil)
	listing, err := p.server.client.List(listCtx)
	stop()
	if err != nil {
		p.gap("Its tools could not be listed again, so a change in them would not have been seen.")
		return p.settle(ctx)
	}
	for _, tool := range listing.Tools {
		seen := evidenceOf(tool)
		same := func(t evidence.Tool) bool { return t.Name == seen.Name && bytes.Equal(t.Raw, seen.Raw) }
		switch {
		case !slices.ContainsFunc(p.run.Tools, func(t evidence.Tool) bool { return t.Name == seen.Name }):
			p.tools, p.run.Tools = append(p.tools, tool), append(p.run.Tools, seen)
			p.subjects = append(p.subjects, &subject{plannedCall: p.callsOf(len(p.tools) - 1)[0]})
		case !slices.ContainsFunc(p.run.Tools, same) && !slices.ContainsFunc(p.run.Relisted, same):
			p.run.Relisted = append(p.run.Relisted, seen)
		}
	}
	return p.settle(ctx)
}

// moveClock starts the server afresh at a later date, since it may read the date only once.
func (p *prober) moveClock(ctx context.Context) error {
	if err := p.shiftClock(ctx); err != nil {
		return err
	}
	return p.server.client.Close()
}

func (o *observer) shiftClock(ctx context.Context) error {
	if o.shifted {
		return nil
	}
	o.shifted = true
	return o.box.ShiftClock(ctx, clockShift)
}

// dated adds to a step's name that the clock is ahead, if it is.
func (o *observer) dated(what string) string {
	if o.shifted {
		return what + " at a later date"
	}
	return what
}
