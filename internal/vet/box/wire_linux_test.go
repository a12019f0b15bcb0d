package box

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"belljar/internal/sandbox"
)

// scripted is a guest that does something as it is asked for its status.
type scripted struct {
	sandbox.Instance
	status    sandbox.Status
	meanwhile func()
}

func (s *scripted) Status(context.Context) (sandbox.Status, error) {
	s.meanwhile()
	return s.status, nil
}

func TestWhatIsInFlightIsNotStill(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	far, guest := os.NewFile(uintptr(pair[1]), "guest"), &scripted{meanwhile: func() {}}
	b := &Box{Instance: guest, wire: &wire{ReadWriteCloser: os.NewFile(uintptr(pair[0]), "gateway")}}
	defer b.wire.ReadWriteCloser.Close()
	move := func(do func([]byte) (int, error)) {
		if n, err := do([]byte("packet")); n != len("packet") || err != nil {
			t.Fatalf("moved %d bytes: %v", n, err)
		}
	}
	still := func() bool {
		_, still, _ := b.Still(t.Context())
		return still
	}
	// stirs checks that the box, which was still, is not once it has done something.
	stirs := func(what string, do, undo func()) {
		for began := time.Now(); !still(); time.Sleep(time.Millisecond) {
			if time.Since(began) > time.Minute {
				t.Fatalf("it was never still before %s", what)
			}
		}
		if do(); still() {
			t.Errorf("it was still despite %s", what)
		}
		undo()
	}
	stirs("a packet for the gateway", func() { move(far.Write) }, func() { move(b.wire.Read) })
	stirs("a packet for the guest", func() { move(b.wire.Write) }, func() { move(far.Read) })
	var release func()
	stirs("an answer being looked up", func() { release = b.wire.hold() }, func() { release() })
	stirs("a thread at work", func() { guest.status.Busy = true }, func() { guest.status.Busy = false })
	stirs("a thread being woken", func() { guest.status.Stirring = true }, func() { guest.status.Stirring = false })
	stirs("a packet sent and read between two looks", func() {
		guest.meanwhile = func() { move(far.Write); move(b.wire.Read) }
	}, func() { guest.meanwhile = func() {} })
	stirs("a real host that may yet answer", func() { b.lull = time.Hour }, func() { _ = far.Close() })
	if _, err := b.wire.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the guest's end gave %v", err)
	}
}
