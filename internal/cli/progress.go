package cli

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"belljar/internal/show"
	"belljar/internal/text"
)

func screen(f *os.File) show.Screen {
	width, _, _ := term.GetSize(int(f.Fd()))
	return show.Screen{Width: width, Colour: os.Getenv("NO_COLOR") == "" && takesEscapes(f)}
}

// progress is a line on a terminal that says what is under way. Elsewhere it says nothing.
type progress struct {
	doing atomic.Value
	stop  func()
	// shown says that the line is on the screen.
	shown atomic.Bool
}

const clearLine = "\r\x1b[K"

// say prints a line that stays.
func (p *progress) say(line string) {
	if p.shown.Load() {
		line = clearLine + line
	}
	fmt.Fprintln(os.Stderr, line)
}

func (p *progress) set(doing string) { p.doing.Store(doing) }

func startProgress() *progress {
	p := &progress{stop: func() {}}
	p.set("Getting ready")
	if !takesEscapes(os.Stderr) {
		return p
	}
	quit, done := make(chan struct{}), make(chan struct{})
	p.stop = sync.OnceFunc(func() {
		close(quit)
		<-done
	})
	go func() {
		defer close(done)
		p.shown.Store(true)
		defer p.shown.Store(false)
		spinner, began := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Now()
		for frame := 0; ; frame++ {
			doing := text.Cut(text.Line(p.doing.Load().(string)), max(screen(os.Stderr).Width-12, 20))
			fmt.Fprintf(os.Stderr, "%s%c %s · %.0f s", clearLine, spinner[frame%len(spinner)], doing, time.Since(began).Seconds())
			select {
			case <-quit:
				fmt.Fprint(os.Stderr, clearLine)
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return p
}
