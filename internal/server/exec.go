package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"belljar/internal/api"
	"belljar/internal/fleet"
	"belljar/internal/guest"
	"belljar/internal/text"
)

// mostCommand bounds the JSON of a command or an input, with the bytes for stdin that it carries.
const mostCommand = 16 << 20

type commandInput struct {
	InSandbox
	Body api.Command
}

func (s *Server) execRoutes() {
	handleLines(s, route{ownToken, "POST /sandboxes/{id}/exec", "exec", "Run a command, and stream its output. To hang up kills it"},
		func(ctx context.Context, in *commandInput, out *lines[api.Output]) error {
			return s.exec(ctx, in.ID, in.Body, func(h *held) error {
				defer h.hurry(ctx)()
				return h.relay(out.Send)
			}, out.Send)
		}, maxBody(mostCommand))

	handle(s, route{ownToken, "POST /sandboxes/{id}/run", "run", "Run a command, and return the first MiB of each stream when it ends"},
		func(ctx context.Context, in *commandInput) (api.Result, error) {
			var r collected
			err := s.exec(ctx, in.ID, in.Body, func(h *held) error { return h.relay(r.add) }, r.add)
			r.Streams = api.StreamsOf(r.kept[0], r.kept[1])
			return r.Result, err
		}, maxBody(mostCommand))

	handleSocket(s, route{ownToken, "GET /sandboxes/{id}/exec", "execSocket", "Run a command with live input, or a terminal"}, s.execSocket,
		described("The client's first message is a Command. "+socketMessages+" To hang up without detaching kills the command."))
}

// held is a call's hold on a process.
type held struct {
	*guest.Attachment
	g *fleet.Guest
	// offset is that of the next byte of the log.
	offset int64
	// ended says that the process's exit has come.
	ended bool
	// fed waits for the input that came with the command.
	fed sync.WaitGroup
}

// errDetached ends a call that leaves its command running.
var errDetached = errors.New("detached")

// exec starts a command and hands it to attend. If that returns before the command ends, the command is
// killed, unless it is to keep running or the call was ended from our side.
// A command that does not start has only an exit, for send.
func (s *Server) exec(ctx context.Context, id string, command api.Command, attend func(*held) error, send func(api.Output) error) error {
	err := s.launch(ctx, id, command, false, func(h *held) error {
		// This ends with the attachment, if the command does not read.
		h.fed.Go(func() { h.feed(command) })
		err := attend(h)
		if errors.Is(err, errDetached) {
			return nil
		}
		if !h.ended && !command.KeepRunning && api.CodeOf(context.Cause(h.g.Context)) == "" {
			_, _ = h.g.Job(context.WithoutCancel(ctx), guest.JobRequest{ID: h.Job.ID, Remove: true}) // Nobody is left to tell.
		}
		return err
	})
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok && (refusal.Code == 126 || refusal.Code == 127) {
		return send(api.Output{Exit: &api.Exit{Code: refusal.Code, Reason: text.Line(text.Cut(refusal.Text, mostText))}})
	}
	return err
}

// launch starts a command, and holds it for the length of use.
func (s *Server) launch(ctx context.Context, id string, command api.Command, background bool, use func(*held) error) error {
	l, err := launchOf(command)
	if err != nil {
		return err
	}
	g, err := s.use(ctx, id)
	if err != nil {
		return err
	}
	defer g.Done()
	l.Env, l.Dir, l.Background = g.Env, g.Dir, background
	// A caller that hangs up just now must not leave a command whose id we never heard.
	patient, cancel := lingering(g.Context)
	defer cancel()
	a, err := g.Launch(patient, l)
	if err != nil {
		return err
	}
	defer a.Close()
	defer context.AfterFunc(g.Context, func() { _ = a.Close() })()
	return use(&held{Attachment: a, g: g})
}

// lastWords is how long a call may go on once its sandbox or its caller has gone.
const lastWords = time.Second

// lingering returns a context that ends lastWords after ctx.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })
	return late, func() { stop(); cancel() }
}

// hurry keeps a caller that does not read from outlasting the sandbox, until stop is called.
func (h *held) hurry(ctx context.Context) (stop func()) {
	control, done := http.NewResponseController(callOf(ctx)), make(chan struct{})
	unhook := context.AfterFunc(h.g.Context, func() {
		defer close(done)
		_ = control.SetWriteDeadline(time.Now().Add(lastWords))
	})
	return func() {
		if !unhook() {
			<-done
		}
	}
}

// feed sends the input that came with a command. If that fails, so does the reading.
func (h *held) feed(c api.Command) {
	if data := append([]byte(c.Stdin), c.StdinRaw...); len(data) > 0 {
		_ = h.write(data, !c.OpenStdin && c.Terminal == nil)
	}
}

func (h *held) write(data []byte, end bool) error {
	if _, err := h.Stdin().Write(data); err != nil || !end {
		return err
	}
	return h.Stdin().Close()
}

// mostPiece keeps an Output, however its text is escaped, within a WebSocket's message.
const mostPiece = 64 << 10

// relay sends the process, its output and its exit.
func (h *held) relay(send func(api.Output) error) error {
	if err := send(api.Output{Process: new(processOf(h.Job))}); err != nil {
		return err
	}
	for {
		piece, err := h.Next()
		switch {
		case err != nil:
			return err
		case piece.Kind == guest.Message && piece.Exit == nil:
			return nil
		case piece.Kind == guest.Message:
			h.ended = true
			return send(api.Output{Exit: exitOf(piece.Exit)})
		case piece.Kind == guest.Dropped:
			h.offset += piece.Dropped
			if err := send(api.Output{Dropped: piece.Dropped, Offset: h.offset}); err != nil {
				return err
			}
		}
		for data := range slices.Chunk(piece.Data, mostPiece) {
			var both [2][]byte
			both[piece.Kind-guest.Stdout] = data
			h.offset += int64(len(data))
			if err := send(api.Output{Streams: api.StreamsOf(both[0], both[1]), Offset: h.offset}); err != nil {
				return err
			}
		}
	}
}

// collected is a Result in the making.
type collected struct {
	api.Result
	kept [2][]byte
	full [2]bool
}

func (c *collected) add(o api.Output) error {
	if o.Process != nil {
		c.NewShell = o.Process.NewShell
	}
	if o.Exit != nil {
		c.Exit = *o.Exit
	}
	stdout, stderr := o.Bytes()
	for i, data := range [][]byte{stdout, stderr} {
		if c.full[i] {
			continue
		}
		if c.kept[i] = append(c.kept[i], data...); len(c.kept[i]) > api.MostResult {
			// Text stays text: the cut is not inside a character.
			end := api.MostResult
			for end > api.MostResult-utf8.UTFMax && !utf8.RuneStart(c.kept[i][end]) {
				end--
			}
			if !utf8.Valid(c.kept[i][:end]) {
				end = api.MostResult // Other bytes have no characters to spare.
			}
			c.kept[i], c.full[i], c.Truncated = c.kept[i][:end], true, true
		}
	}
	return nil
}
